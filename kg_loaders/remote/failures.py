"""The ways in which a service fails, each named for what may help."""

import re
from collections.abc import Callable, Mapping
from typing import NamedTuple

from kg_loaders.errors import KglinkError

OUT_OF_TIME = "ran out of time for a query. Ask for less, or try again later"
_TIME_OUT = re.compile(r"TimeoutException|Operation timed out|\bS1TAT\b|\bS1T00\b")
_MARKUP = re.compile(r"(?s)<(style|script).*?</\1>|</?[a-zA-Z!][^<>/]*(?:=[^<>]*)?/?>")
_QUERY_ECHO = re.compile(
    r"(?s)SPARQL-QUERY: queryStr=.*?(?=^\S*Exception|\Z)|SPARQL query:.*", re.M
)


class Transient(KglinkError):
    """The same request may succeed later."""


class Unreachable(Transient):
    """No connection was made."""


class TimedOut(KglinkError):
    """A smaller query may succeed."""


class Refused(KglinkError):
    """The service cannot run the query, however often it is asked."""


class Capped(KglinkError):
    """The reply lacks rows."""


class Reply(NamedTuple):
    status: int
    headers: Mapping[str, str]
    text: str
    without_secrets: Callable[[str], str]

    def gist(self) -> str:
        """The service's own words, on one line."""
        words = _MARKUP.sub(
            " ", _QUERY_ECHO.sub("", self.without_secrets(self.text))[:5000]
        ).split()
        return "".join(filter(str.isprintable, " ".join(words)))[:240]


def says_time_out(text: str) -> bool:
    return bool(_TIME_OUT.search(_QUERY_ECHO.sub("", text)))  # a query may quote anything


def check_status(reply: Reply) -> None:
    """Raises unless the status and the headers promise a whole answer."""
    status = reply.status
    partial = "X-SPARQL-Anytime" in reply.headers or reply.headers.get("X-SQL-State") == "S1TAT"
    if partial or status in (206, 408, 504) or (status in (429, 500) and says_time_out(reply.text)):
        raise TimedOut(OUT_OF_TIME)
    if status == 200:
        return
    said = f"answered {status} ({reply.gist()})" if reply.gist() else f"answered {status}"
    if status in (429, 502, 503):
        raise Transient(f"{said}. Try again later")
    advice = {
        400: "Check the query or the pattern",
        401: "Check the settings user and password, or token",
        403: "It refuses this client, so kglink does not ask again. Check KGLINK_CONTACT and your "
        "credentials; a ban for too many requests lasts a day",
    }
    kind = Refused if status in (400, 500) else KglinkError
    raise kind(f"{said}. {advice.get(status, 'Check the address, and that it is up')}")
