"""Writes the values in Wikidata's JSON as its RDF does."""

import re
from datetime import date
from typing import Any
from urllib.parse import quote

from kg_loaders.prefixes import PREFIXES
from kg_loaders.profiles.literals import DATE_TIME, DECIMAL
from kg_loaders.readers.entities import Snak

_WD = PREFIXES["wd"]
_WKT = "http://www.opengis.net/ont/geosparql#wktLiteral"
_FILES = "http://commons.wikimedia.org/wiki/Special:FilePath/"
_EARTH, _JULIAN = _WD + "Q2", _WD + "Q1985786"
_YEAR, _DAY = 9, 11  # precisions
_LETTERS = {"item": "Q", "property": "P", "lexeme": "L"}


def snak_value(snak: Snak) -> tuple[str, str | None] | None:
    """The object and tag of a `Statement`; None if the value is unknown or there is none."""
    if snak.datavalue is None:
        return None
    value = snak.datavalue.value
    match snak.datavalue.type:
        case "wikibase-entityid":
            name = value.get("id") or f"{_LETTERS[value['entity-type']]}{value['numeric-id']}"
            return _WD + name, None
        case "string" if snak.datatype == "commonsMedia":
            return _FILES + quote(value, safe=""), None
        case "string":
            return value.strip(), None if snak.datatype == "url" else ""
        case "monolingualtext":
            return value["text"].strip(), "@" + value["language"].lower()
        case "quantity":
            return str(value["amount"]), DECIMAL
        case "time":
            return _time(value), DATE_TIME
        case "globecoordinate":
            globe = "" if value.get("globe") in (None, _EARTH) else f"<{value['globe']}> "
            return f"{globe}Point({value['longitude']} {value['latitude']})", _WKT
    return None


def _time(value: dict[str, Any]) -> str:
    """A Gregorian date in XSD's numbering, where the year before 1 is 0."""
    year, month, day = map(int, re.split(r"(?<=\d)[-T]", value["time"])[:3])
    precision = value.get("precision", _DAY)
    month = month if precision > _YEAR else 1
    day = day if precision >= _DAY else 1
    if year < 0 and precision >= _YEAR:
        year += 1
    elif value.get("calendarmodel") == _JULIAN and precision >= _DAY and 1 < year < 9999:
        century = (year - (month <= 2)) // 100
        first = date(year, month or 1, 1).toordinal() + century - century // 4 - 2
        year, month, day = date.fromordinal(first + (day or 1) - 1).timetuple()[:3]
    return f"{year}-{month}-{day}T00:00:00Z"
