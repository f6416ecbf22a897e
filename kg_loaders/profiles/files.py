"""Reads profiles from TOML files."""

import re
import tomllib
from collections.abc import Iterator, Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any

from kg_loaders.errors import KglinkError
from kg_loaders.prefixes import PREFIXES
from kg_loaders.profiles.profile import Profile
from kg_loaders.profiles.rules import MEANINGS, Layer

BUNDLED = {path.stem: path for path in sorted(Path(__file__).parent.glob("*.toml"))}
_LAYER_KEYS = (*MEANINGS, "rewrite", "iris")
_FILE_KEYS = ("extends", "prefixes", "scopes")
_FAULTS = (OSError, ValueError, TypeError, AttributeError, OverflowError, RecursionError, re.error)


def get_profile(name: str | Path | None = None) -> Profile:
    """A bundled profile, or the one in a TOML file."""
    path = _locate(name or "default", Path())
    return _profile(tuple(dict.fromkeys(_layers(path, ()))))


@lru_cache(maxsize=8)
def _profile(layers: tuple[Layer, ...]) -> Profile:
    return Profile(layers)


def _locate(name: str | Path, folder: Path) -> Path:
    path = BUNDLED.get(str(name)) or folder / Path(name).expanduser()
    if not path.is_file():
        raise KglinkError(f"There is no profile {name}. Give a TOML file or {', '.join(BUNDLED)}.")
    return path.resolve()


def _layers(path: Path, children: tuple[Path, ...]) -> Iterator[Layer]:
    """The layers of a file, after those of the files that it extends."""
    if path in children:
        raise KglinkError(f"The profile {path} extends itself. Mend its `extends`.")
    try:
        table = _known(_parse(path.read_text("utf-8-sig")), (*_LAYER_KEYS, *_FILE_KEYS))
        for parent in _texts(table.pop("extends", "default")):
            yield from _layers(_locate(parent, path.parent), (*children, path))
        prefixes = PREFIXES | table.pop("prefixes", {})
        scopes = table.pop("scopes", [])
        yield _layer(table, prefixes)
        yield from (_layer(scope, prefixes) for scope in scopes)
    except UnicodeError:
        raise KglinkError(f"The profile {path} is not UTF-8. Save it as UTF-8.") from None
    except _FAULTS as error:
        raise KglinkError(f"Mend the profile {path}: {error}.") from None


_parse = lru_cache(maxsize=16)(tomllib.loads)


def _layer(table: Mapping[str, Any], prefixes: Mapping[str, str]) -> Layer:
    def iri(name: str) -> str:
        prefix, colon, local = name.partition(":")
        if colon and prefix in prefixes:
            return prefixes[prefix] + local
        if not (local.startswith("//") or prefix in ("urn", "tag")):
            raise ValueError(f"{name!r} is no IRI, and its prefix is not under [prefixes]")
        return name

    def meanings(section: str) -> Iterator[tuple[str, str]]:
        for meaning, names in _known(table.get(section, {}), MEANINGS[section]).items():
            yield from ((name, meaning) for name in _texts(names))

    table = _known(table, _LAYER_KEYS)
    return Layer(
        iris=re.compile(table.get("iris", "")).pattern,
        predicates=tuple((iri(name), meaning) for name, meaning in meanings("predicates")),
        classes=tuple((iri(name), meaning) for name, meaning in meanings("classes")),
        subjects=tuple((re.compile(text), meaning) for text, meaning in meanings("subjects")),
        rewrite=tuple((iri(old), iri(new)) for old, new in table.get("rewrite", {}).items()),
    )


def _known(table: Mapping[str, Any], keys: tuple[str, ...]) -> dict[str, Any]:
    """The table with its keys in lower case."""
    known = {}
    for key, value in table.items():
        if key.lower() not in keys:
            raise ValueError(f"{key!r} is none of {', '.join(keys)}")
        if key.lower() in known:
            raise ValueError(f"it has {key!r} twice")
        known[key.lower()] = value
    return known


def _texts(value: str | list[str]) -> list[str]:
    return [value] if isinstance(value, str) else value
