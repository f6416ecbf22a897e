"""HTTP as a good client speaks it: named, paced, bounded in time and size, retried sparingly."""

import logging
import os
import random
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cache
from http.cookiejar import DefaultCookiePolicy
from importlib.metadata import version
from itertools import count
from typing import TypeVar
from urllib.parse import urljoin

import requests
import urllib3

from kg_loaders.errors import KglinkError
from kg_loaders.home import offline
from kg_loaders.remote import pacing
from kg_loaders.remote.address import Address
from kg_loaders.remote.failures import Reply, TimedOut, Transient, Unreachable, check_status
from kg_loaders.remote.settings import Settings

T = TypeVar("T")

LARGEST_REPLY = 256 << 20
_CONNECT_SECONDS = 3
_REDIRECTS = 3
_USUAL_RATE, _WIKIMEDIA_RATE, _ANONYMOUS_RATE = 6000, 200, 10

log = logging.getLogger("kglink")


class Client:
    def __init__(self, address: Address, settings: Settings, parallel: int) -> None:
        self.address, self._settings = address, settings
        self._anonymous = settings.preset == "wikidata" and not settings.contact
        limit = _WIKIMEDIA_RATE if settings.preset == "wikidata" else _USUAL_RATE
        rate = settings.rate or (_ANONYMOUS_RATE if self._anonymous else limit)
        self._pace = pacing.Pace(address.host, rate, parallel)
        # The contact must be the operator's, so the project's own URL never stands in for one.
        contact = f" ({settings.contact})" if settings.contact else ""
        self.agent = f"kglink/{version('kglink')}{contact} SPARQLWrapper/{version('SPARQLWrapper')}"

    def send(self, request: requests.Request, read: Callable[[Reply], T]) -> T:
        """What `read` makes of the reply. It raises `Transient` to have the request repeated."""
        try:
            return self._persist(request, read)
        except KglinkError as error:
            more = f". {self._ways_out()}" if isinstance(error, Transient) else ""
            raise type(error)(f"{self.address.shown} {error}{more}.") from None

    def _persist(self, request: requests.Request, read: Callable[[Reply], T]) -> T:
        if offline():
            raise Unreachable(
                "was not asked: KGLINK_OFFLINE is set, and the cache lacks the answer"
            )
        if self._anonymous and not self._settings.rate:
            _ask_for_contact()
        for attempt in count():
            try:
                with self._pace.turn():
                    reply = self._follow(request)
                    with suppress(urllib3.exceptions.InvalidHeader, KeyError):
                        asked = reply.headers["Retry-After"]
                        self._pace.hold(urllib3.Retry().parse_retry_after(asked))
                check_status(reply)
                return read(reply)
            except Transient as error:
                retries = self._settings.retries
                if attempt >= (min(retries, 1) if isinstance(error, Unreachable) else retries):
                    raise
                pacing.pause(min(2**attempt, 60) * random.uniform(1, 1.25))
        raise AssertionError

    def _follow(self, request: requests.Request) -> Reply:
        """Follows redirects itself, since the usual way turns a POST into a GET with no query."""
        url = str(request.url)
        for _ in range(_REDIRECTS + 1):
            reply = self._exchange(request, url)
            if reply.status not in (301, 302, 303, 307, 308) or "Location" not in reply.headers:
                break
            url = urljoin(url, reply.headers["Location"])
        return reply

    def _exchange(self, request: requests.Request, url: str) -> Reply:
        timeout = self._settings.timeout
        deadline = time.monotonic() + timeout
        headers = {**request.headers, "User-Agent": self.agent, **self.address.headers_for(url)}
        try:
            with _session(os.getpid()).request(
                str(request.method),
                url,
                params=request.params if url == request.url or "?" not in url else None,
                data=request.data,
                headers=headers,
                auth=_unchanged if "Authorization" in headers else None,  # or .netrc would win
                timeout=(min(timeout, _CONNECT_SECONDS), timeout),
                allow_redirects=False,
                stream=True,
            ) as response:
                return self._receive(response, deadline)
        except (requests.ReadTimeout, urllib3.exceptions.ReadTimeoutError, TimeoutError):
            raise TimedOut(f"gave no whole reply in {timeout:g} s. Try again later") from None
        except requests.exceptions.SSLError:
            raise KglinkError(
                "has no certificate that is trusted. Set REQUESTS_CA_BUNDLE"
            ) from None
        except (requests.RequestException, urllib3.exceptions.HTTPError) as error:
            # Their messages hold the URL, and so perhaps a key.
            if any(isinstance(e, urllib3.exceptions.ProtocolError) for e in (error, *error.args)):
                raise Transient("broke off its reply. Try again later") from None
            raise Unreachable("cannot be reached. Check the network and the address") from None

    def _receive(self, response: requests.Response, deadline: float) -> Reply:
        body = bytearray()
        while chunk := response.raw.read1(1 << 16, decode_content=True):
            body += chunk
            if time.monotonic() > deadline:
                raise TimeoutError
            if len(body) > LARGEST_REPLY:
                raise KglinkError(f"sent more than {LARGEST_REPLY >> 20} MB. Ask for less")
        headers: Mapping[str, str] = response.headers
        text = body.decode("utf-8-sig", errors="replace")
        return Reply(response.status_code, headers, text, self.address.without_secrets)

    def _ways_out(self) -> str:
        name = self._settings.preset or "NAME"
        return (
            f"To link without it, load a dump with `kglink load {name} DUMP`, "
            'or try `kglink link "Where was Marie Curie born?" --kg demo`'
        )


def _unchanged(request: T) -> T:
    return request


@cache
def _session(process: int) -> requests.Session:
    """Connections are kept open, but a forked process must not share them."""
    session = requests.Session()
    session.cookies.set_policy(DefaultCookiePolicy(allowed_domains=[]))  # accounts must not mix
    return session


@cache
def _ask_for_contact() -> None:
    log.warning(
        "Wikidata allows %d requests a minute, about three texts, to a client with no contact. "
        "For %d, set KGLINK_CONTACT to your e-mail address or the URL of your page.",
        *(_ANONYMOUS_RATE, _WIKIMEDIA_RATE),
    )
