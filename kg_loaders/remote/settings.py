"""Where a service is and how to treat it: from arguments, else the environment, else presets."""

import os
import re
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from kg_loaders.errors import KglinkError
from kg_loaders.readers.download import is_url, shown

SEARCHES = ("wikibase", "virtuoso", "scan", "literal")

_PRESETS: dict[str, dict[str, Any]] = {
    "wikidata": {
        "sparql": "https://query.wikidata.org/sparql",
        "api": "https://www.wikidata.org/w/api.php",
    },
    "dbpedia": {"sparql": "https://dbpedia.org/sparql", "search": "virtuoso"},
}
_PRESET_ADDRESSES = {
    "wikidata": r"query(-next|-main)?\.wikidata\.org/|qlever\.dev/api/wikidata/?$",
    "dbpedia": r"dbpedia\.org/sparql/?$",
}
_NUMBERS: dict[str, type] = {
    **dict.fromkeys(("rate", "parallel", "retries"), int),
    **dict.fromkeys(("timeout", "cache_days", "cache_megabytes"), float),
}


@dataclass(frozen=True)
class Settings:
    sparql: str = field(repr=False)
    api: str | None = field(default=None, repr=False)  # a Wikibase's api.php
    preset: str | None = None
    search: str | None = None  # one of SEARCHES; by default, found out
    profile: str | Path | None = None
    graph: str | None = None  # the named graph to read
    contact: str | None = None  # the operator's e-mail address or URL
    user: str | None = field(default=None, repr=False)
    password: str | None = field(default=None, repr=False)
    token: str | None = field(default=None, repr=False)
    api_token: str | None = field(default=None, repr=False)
    rate: int | None = None  # requests a minute to one host; by default, the service's limit
    parallel: int = 3
    timeout: float = 65  # seconds; just above the time that Wikidata gives a query
    retries: int = 3
    cache: bool | str | Path = True  # or a folder
    cache_days: float = 7
    cache_megabytes: float = 512

    def __post_init__(self) -> None:
        for name in ("sparql", "api"):
            if (url := getattr(self, name)) is not None and not _is_address(url):
                raise KglinkError(
                    f"The {name} address is no URL. Write it as https://host/path, and "
                    "percent-encode special characters in a password."
                )
        if self.search not in (None, *SEARCHES):
            raise KglinkError(f"search must be one of {', '.join(SEARCHES)}.")
        if self.search == "wikibase" and not self.api:
            raise KglinkError("The wikibase search needs `api`, the address of its api.php.")
        for name in ("contact", "token", "api_token"):
            if not re.fullmatch("[ -~]*", getattr(self, name) or ""):
                raise KglinkError(f"The {name} goes into a header: write it as one line of ASCII.")
        if self.contact and not re.search(r"\S@\S+\.\S|https?://\S", self.contact):
            raise KglinkError("The contact must be your e-mail address, or the URL of your page.")


def is_remote(name: str) -> bool:
    """Whether `connect` knows where this is."""
    return is_url(name) or name in _PRESETS or "sparql" in _environment(name)


def resolve(name_or_url: str, **given: Any) -> Settings:
    known = [setting.name for setting in fields(Settings) if setting.name != "preset"]
    if unknown := given.keys() - known:
        raise KglinkError(f"There is no setting {min(unknown)!r}. There are: {', '.join(known)}.")
    given = {name: value for name, value in given.items() if value is not None}
    preset: str | None
    if is_url(name_or_url):
        host_and_path = shown(name_or_url).partition("://")[2]
        preset = next(
            (p for p, at in _PRESET_ADDRESSES.items() if re.match(at, host_and_path)), None
        )
        own = {**_environment(_name_of(name_or_url)), "sparql": name_or_url}
    else:
        preset, own = name_or_url if name_or_url in _PRESETS else None, _environment(name_or_url)
    if own.get("sparql") != given.get("sparql", own.get("sparql")):
        own = {k: v for k, v in own.items() if k not in ("user", "password", "token")}  # not theirs
    chosen = {"preset": preset, "contact": os.environ.get("KGLINK_CONTACT", "").strip() or None}
    chosen |= _PRESETS.get(preset or "", {}) | own | given
    if "sparql" not in chosen:
        raise KglinkError(
            f"{shown(name_or_url)!r} is no endpoint. Give wikidata, dbpedia or an http(s) URL."
        )
    return Settings(**{name: _typed(name, value) for name, value in chosen.items()})


def _environment(name: str) -> dict[str, str]:
    """Each variable belongs to one service, so that no password goes to another."""
    prefix = f"KGLINK_{name.upper().replace('-', '_')}_"
    found = {s.name: os.environ.get(prefix + s.name.upper(), "").strip() for s in fields(Settings)}
    return {setting: value for setting, value in found.items() if value and name}


def _name_of(url: str) -> str:
    variables = (re.fullmatch("KGLINK_(.+)_SPARQL", k) for k, v in os.environ.items() if v == url)
    return next((variable[1] for variable in variables if variable), "")


def _typed(name: str, value: Any) -> Any:
    if name == "cache" and isinstance(value, str):
        return {"0": False, "false": False, "1": True, "true": True}.get(value.lower(), value)
    if name not in _NUMBERS:
        return value
    try:
        number = _NUMBERS[name](value)
        if 0 < number < 1e9 or (number == 0 and name == "retries"):
            return number
    except (TypeError, ValueError, OverflowError):
        pass
    raise KglinkError(f"The setting {name} must be a positive number, not {value!r}.")


def _is_address(url: str) -> bool:
    try:
        return is_url(url) and bool(urlsplit(url).hostname) and urlsplit(url).port != 0
    except ValueError:
        return False
