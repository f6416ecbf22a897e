"""Other ways in which the graph may write the name in a mention."""

import re
from collections.abc import Iterator

from anyascii import anyascii

from kg_loaders.names import without_qualifier

_INVERTED = re.compile(r"([^,\d]+), *([^,\d(]+?)(?:[ ,(]+\d.*)?")
_LAST_WORD = re.compile(r"[^\W\d_]{3,}$")
_JOINED_PREFIX = re.compile("[\u05d0-\u064a]{4}")  # Hebrew and Arabic join particles to a name


def forms(name: str) -> Iterator[str]:
    if inverted := _INVERTED.fullmatch(name):  # "Curie, Marie, 1867-1934"
        yield f"{inverted[2]} {inverted[1]}"
    if (short := without_qualifier(name)) != name:
        yield short
    if "-" in name:  # "ESA-Astronauten"
        yield name.rpartition("-")[0]
    yield f"The {name}"
    if word := _LAST_WORD.search(name):  # an ending, or the head of a compound: "Nobelpreisträger"
        shortest = word.start() + max(min(4, len(word[0]) - 1), len(word[0]) // 3, 2)
        yield from (
            name[:end] for end in range(len(name) - 1, max(shortest, len(name) - 12) - 1, -1)
        )
    if _JOINED_PREFIX.match(name):
        yield from (name[1:], name[2:])
    if not name.isascii():
        yield anyascii(name)
