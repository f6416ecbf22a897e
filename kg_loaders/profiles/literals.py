"""One spelling for each number and date, so that values can be found by their text."""

import re

from kg_loaders.prefixes import PREFIXES

XSD = PREFIXES["xsd"]
ANY_URI, DECIMAL, DATE_TIME = XSD + "anyURI", XSD + "decimal", XSD + "dateTime"

_PLAIN = {XSD + "string", PREFIXES["rdf"] + "langString"}
_NUMBERS = {
    XSD + name
    for name in ("decimal", "integer", "int", "long", "nonNegativeInteger", "positiveInteger")
}
_DATES = {XSD + name for name in ("dateTime", "date", "gYearMonth", "gYear")}
_NUMBER = re.compile(r"\+?(-?)0*([1-9]\d*|0)(?:(\.\d*[1-9])0*|\.0*)?")
_DATE = re.compile(r"\+?(-?)(\d{1,20})(?:-(\d\d?)(?!:)(?:-(\d\d?)(?!:))?)?([TZ+-].*)?")


def normal_form(text: str, tag: str) -> tuple[str, str]:
    """Makes "+05.0" into "5" and "+1952-3-00" into "1952-03-01". Other text stays as it is."""
    if tag in _PLAIN:
        return text, ""
    if tag in _NUMBERS and (number := _NUMBER.fullmatch(text.strip())):
        return "".join(number.groups("")), tag
    if tag in _DATES and (date := _DATE.fullmatch(text.strip())):
        sign, year, month, day, rest = date.groups("")
        parts = [f"{max(int(part), 1):02}" for part in (month, day) if part]
        return "-".join([f"{sign}{int(year):04}", *parts]) + rest, tag
    return text, tag
