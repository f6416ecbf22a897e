"""What every request must pass before it is read: token, origin, host and size."""

import asyncio
import hmac
import re
from collections import deque
from contextlib import suppress
from ipaddress import ip_address

from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from kglink.server.replies import busy, error_reply, too_large
from kglink.server.settings import Settings

_TOKEN_IN_PATH = re.compile("/token/([^/]*)(?=/)")
_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self' 'unsafe-inline'; img-src data:; "
    "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'self'"
)


class Guard:
    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        self._app, self._settings, self._under_way = app, settings, 0
        self._headers = {
            "Content-Security-Policy": " ".join([_POLICY, *settings.origins]),
            "Referrer-Policy": "same-origin",  # an address may hold the token
            "X-Content-Type-Options": "nosniff",
            "Cache-Control": "no-store",
        }

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(self._headers)
            await send(message)

        self._under_way += 1
        try:
            try:
                self._admit(scope, Headers(scope=scope))
                app, receive = self._app, await self._whole_body(receive)
            except HTTPException as refusal:
                app = error_reply(refusal)
            return await app(scope, receive, send_with_headers)
        finally:
            self._under_way -= 1

    def _admit(self, scope: Scope, headers: Headers) -> None:
        if scope["path"] == "/health":  # which says nothing about the graph
            return
        self._check_site(headers)
        if self._settings.token:
            self._check_token(scope, headers, self._settings.token)
        else:
            self._check_host(headers.get("host", "localhost"))
        self._check_size(int(headers.get("content-length", 0)))
        if self._under_way > self._settings.limits.requests:
            raise busy()

    def _check_site(self, headers: Headers) -> None:
        """A browser names the page that asks, unless it loads the reply as a script or an image."""
        if origin := headers.get("origin"):
            own = origin.partition("://")[2] == headers.get("host")
            allowed = own or origin in self._settings.origins
        else:
            foreign = headers.get("sec-fetch-site") in ("cross-site", "same-site")
            allowed = not foreign or headers.get("sec-fetch-mode") == "navigate"
        if not allowed:
            raise HTTPException(
                403, "A page of another site may not ask. Allow it with --allow-origin."
            )

    def _check_host(self, host: str) -> None:
        """A site can point its own name at this machine, and so pass for the server's own page."""
        name = re.sub(r":\d+$", "", host).strip("[]").lower()
        with suppress(ValueError):
            ip_address(name)
            return
        if name not in ("localhost", *self._settings.hosts):
            raise HTTPException(
                403, f"This server is not known as {name}. Start it with --allow-host or --token."
            )

    def _check_token(self, scope: Scope, headers: Headers, token: str) -> None:
        """Many clients take nothing but an address, so the token may start its path."""
        scheme, _, given = headers.get("authorization", "").partition(" ")
        given = given if scheme.lower() == "bearer" else ""
        root = scope.get("root_path", "")
        if in_path := _TOKEN_IN_PATH.match(scope["path"].removeprefix(root)):
            given, scope["root_path"] = in_path[1], root + in_path[0]
        if not hmac.compare_digest(given.encode(), token.encode()):
            raise HTTPException(
                401,
                "Send the header `Authorization: Bearer TOKEN`, or start the path with "
                "/token/TOKEN/.",
                {"WWW-Authenticate": "Bearer"},
            )

    def _check_size(self, size: int) -> None:
        if size > self._settings.limits.body_bytes:
            raise too_large("bytes in a body", self._settings.limits.body_bytes)

    async def _whole_body(self, receive: Receive) -> Receive:
        messages: deque[Message] = deque()
        size = 0
        try:
            async with asyncio.timeout(self._settings.limits.body_seconds):
                while not messages or messages[-1].get("more_body"):
                    messages.append(await receive())
                    self._check_size(size := size + len(messages[-1].get("body", b"")))
        except TimeoutError:
            raise HTTPException(408, "The body took too long to arrive. Send it again.") from None

        async def replay() -> Message:
            return messages.popleft() if messages else await receive()

        return replay
