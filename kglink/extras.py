"""Optional dependencies."""

from collections.abc import Iterator
from contextlib import contextmanager

from kg_loaders.errors import KglinkError


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Wraps the imports of an extra, so that a missing one names the command that installs it."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise KglinkError(
            f'{error.name} is not installed. In the kglink folder, run: pip install ".[{extra}]"'
        ) from error
