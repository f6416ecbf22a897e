"""The group of commands, and how their errors reach the user."""

import re
from importlib import import_module
from typing import Any

import click

from kg_loaders.errors import KglinkError
from kglink.cli.outputs import printable

_MODULES = {
    "link": "link",
    "load": "store",
    "add": "store",
    "remove": "store",
    "pull": "pull",
    "info": "store",
    "encode": "encode",
    "train": "train",
    "evaluate": "evaluate",
    "serve": "serve",
}


class _Commands(click.Group):
    """Imports a command only when it is needed, and prints the user's errors as one line."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_MODULES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _MODULES:
            return None
        return getattr(import_module(f"kglink.cli.{_MODULES[cmd_name]}"), cmd_name)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except click.UsageError as error:
            command = (error.ctx or ctx).command_path
            message = re.sub(r"(?<![.?])$", ".", error.format_message())
            raise click.UsageError(f"{message} See `{command} --help`.") from error
        except BrokenPipeError:
            raise  # click leaves quietly, as `kglink link | head` needs
        except KglinkError as error:
            raise click.ClickException(printable(str(error))) from error
        except OSError as error:
            advice = "Check the path, the free space and the access rights."
            raise click.ClickException(f"{printable(str(error))}. {advice}") from error


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="kglink")
def main() -> None:
    """Link the names in short text, in any language, to Wikidata, DBpedia or your own graph.

    \b
    Examples:
      kglink link "Wo wurde Marie Curie geboren?" --kg demo
      kglink load products products.csv
      kglink link --kg products --input reviews.csv --column text --output linked.csv
    """
