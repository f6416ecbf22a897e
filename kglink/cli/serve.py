"""`kglink serve`"""

import re
from contextlib import suppress

import click

from kglink.cli.options import device_option, kg_option, ranker_option
from kglink.extras import needs_extra
from kglink.server.settings import OPENREFINE, Settings

_TOKEN = re.compile(r"[A-Za-z0-9_~-]+")  # what can stand in a path as it is
_ORIGIN = re.compile(r"https?://[a-z0-9.:\[\]-]+")


@click.command()
@kg_option
@ranker_option
@device_option
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=8000,
    show_default=True,
    metavar="N",
    help="0 takes any free port.",
)
@click.option(
    "--token", envvar="KGLINK_TOKEN", show_envvar=True, help="The secret that clients must send."
)
@click.option("--no-token", is_flag=True, help="Let anyone who reaches --host read the graph.")
@click.option(
    "--allow-origin",
    multiple=True,
    metavar="URL",
    help="A site whose pages may call the server, besides OpenRefine. Repeatable.",
)
@click.option(
    "--allow-host",
    multiple=True,
    metavar="NAME",
    help="A name by which clients without a token reach the server. Repeatable.",
)
@click.option(
    "--match-score",
    type=click.FloatRange(0.5, 1, min_open=True),
    default=Settings.match_score,
    show_default=True,
    metavar="SCORE",
    help="The least score that OpenRefine accepts unasked.",
)
def serve(
    kg: str,
    ranker: str,
    device: str,
    host: str,
    port: int,
    token: str | None,
    no_token: bool,
    allow_origin: tuple[str, ...],
    allow_host: tuple[str, ...],
    match_score: float,
) -> None:
    """Link over HTTP: a page, a JSON API, and OpenRefine's, GERBIL's and Spotlight's protocols.

    \b
    Examples:
      kglink serve --kg demo
      curl localhost:8000/link -d '{"text": "Wo wurde Marie Curie geboren?"}'
      KGLINK_TOKEN=$(openssl rand -hex 16) kglink serve --kg products --host 0.0.0.0
    """
    origins = tuple(origin.lower().removesuffix("/") for origin in allow_origin)
    if token is not None and not _TOKEN.fullmatch(token):
        raise click.UsageError("A token consists of ASCII letters, digits, '-', '_' and '~'.")
    if not all(map(_ORIGIN.fullmatch, origins)):
        raise click.UsageError("An origin is a scheme and a host, as in https://example.org:8443.")
    with needs_extra("server"):
        from kglink.server import run
    if not (token or no_token or run.is_loopback(host)):
        raise click.UsageError(
            f"Other machines can reach {host}. Set KGLINK_TOKEN, or give --no-token."
        )

    from kglink.linker import Linker

    hosts = tuple(name.lower() for name in (host, *allow_host))
    settings = Settings(token, OPENREFINE + origins, hosts, match_score)
    linker = Linker(kg, ranker, device)
    if linker.kg.backend.indexed:
        linker.link("Qwzx", mentions=[(0, 4)])  # loads what the ranker would at the first request
    with run.listen(host, port) as listener, suppress(KeyboardInterrupt):
        place = f"{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}"
        click.echo(f"Serving on http://{place}/{'token/TOKEN/' if token else ''}", err=True)
        run.server(linker, settings).run([listener])
