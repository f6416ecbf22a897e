"""Optional dependencies."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from kg_loaders.errors import KglinkError


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Wraps the imports of an extra, so that a missing one names the command that installs it."""
    try:
        yield
    except ModuleNotFoundError as error:
        # This interpreter's pip finds kglink installed, from whatever source, and adds the extra.
        python = f'"{sys.executable}"' if " " in sys.executable else sys.executable
        raise KglinkError(
            f'{error.name} is not installed. Run: {python} -m pip install "kglink[{extra}]"'
        ) from error
