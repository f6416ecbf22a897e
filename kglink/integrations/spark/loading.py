"""Runs a load's extraction as a Spark job."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import TypeVar

from pyspark.sql import SparkSession

from kg_loaders.errors import KglinkError

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")


def on_executors(function: Callable[[Item], Outcome], items: Iterable[Item]) -> list[Outcome]:
    """The `mapper` for `kglink.load`: `map`, with a task of the current session for each item."""
    items = list(items)
    tasks = SparkSession.builder.getOrCreate().sparkContext.parallelize(items, len(items) or 1)
    outcomes = []
    for outcome in tasks.map(partial(_attempt, function)).collect():
        if isinstance(outcome, KglinkError):
            raise outcome
        outcomes.append(outcome)
    return outcomes


def _attempt(function: Callable[[Item], Outcome], item: Item) -> Outcome | KglinkError:
    """Were it raised here, Spark would read a bad file four times, and wrap it in a Java trace."""
    try:
        return function(item)
    except KglinkError as error:
        return error
