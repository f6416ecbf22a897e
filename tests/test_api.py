"""The reference pages say what the code does."""

import inspect
import re
from dataclasses import fields, is_dataclass
from importlib import import_module
from pathlib import Path

import pytest

import kglink
from kg_loaders.graph import Entity
from kglink import exports
from kglink.evaluation.report import Report
from kglink.explanation import Explanation
from kglink.graph import Graph
from kglink.integrations import spark
from kglink.results import Candidate

DOCS = Path(__file__).parents[1] / "docs"
CLASSES = kglink.Linker, kglink.Result, kglink.Link, Candidate, Explanation, Graph, Entity, Report
MODULES = {
    kglink: kglink.__all__,
    spark: spark.__all__,
    exports: ["to_nif", "to_web_annotation", "map_links"],
}


def entry(name, thing):
    """A name as the reference writes it: with its parameters, if users call it."""
    if not inspect.isfunction(thing) and thing is not kglink.Linker:
        return name
    parameters = inspect.signature(thing).parameters.values()
    bare = [own.replace(annotation=own.empty) for own in parameters if own.name != "self"]
    return name + str(inspect.Signature(bare)).replace("'", '"')


def public_names():
    for module, names in MODULES.items():
        prefix = module.__name__.rpartition(".")[2]
        yield from (entry(f"{prefix}.{name}", getattr(module, name)) for name in names)
    for kind in CLASSES:
        members = {field.name: None for field in fields(kind)} if is_dataclass(kind) else {}
        for name, member in (members | dict(vars(kind))).items():
            if not name.startswith("_"):
                yield entry(f"{kind.__name__.lower()}.{name}", member)


def test_the_reference_has_every_public_name_with_its_signature_and_no_other():
    first_cells = re.findall(r"(?m)^\| (.*?) \|", (DOCS / "api.md").read_text("utf-8"))
    listed, public = set(re.findall("`(.*?)`", " ".join(first_cells))), set(public_names())
    assert listed == public, f"In docs/api.md, add {public - listed} and drop {listed - public}"


@pytest.mark.parametrize("kind", ["matcher", "xlnn"])
def test_a_rankers_page_names_each_of_its_settings(kind):
    options = import_module(f"kglink.training.{kind}.options").Options
    page = (DOCS / f"{kind}.md").read_text("utf-8")
    assert [field.name for field in fields(options) if f"`{field.name}`" not in page] == []


@pytest.mark.parametrize(("page", "picture"), [("rules.md", "why.svg"), ("matcher.md", "map.svg")])
def test_a_rankers_examples_run(page, picture, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    blocks = re.findall(r"(?s)```python\n(.*?)```", (DOCS / page).read_text("utf-8"))
    exec("\n".join(blocks), {})
    assert (tmp_path / picture).read_text("utf-8").startswith("<svg")
