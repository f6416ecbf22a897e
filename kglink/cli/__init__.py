"""The `kglink` command."""

from kglink.cli.main import main

__all__ = ["main"]
