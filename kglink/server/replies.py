"""JSON replies, and errors as `{"error": "one line"}`."""

import json
from collections.abc import Mapping
from typing import Any

from fastapi.exceptions import RequestValidationError
from pydantic import ValidationError
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse

_LOST = 'There is no such service. POST {"text": "Oslo"} to /link, or see /openapi.json.'


class Json(JSONResponse):
    def render(self, content: Any) -> bytes:
        """Half an emoji, which JSON allows and UTF-8 does not, goes back as its escape."""
        return json.dumps(content, ensure_ascii=False).encode("utf-8", "backslashreplace")


def malformed(message: str) -> HTTPException:
    return HTTPException(400, message)


def too_large(what: str, limit: int) -> HTTPException:
    return HTTPException(413, f"The limit is {limit:,} {what}. Send less at a time.")


def busy() -> HTTPException:
    return HTTPException(429, "The server is busy. Try again shortly.", {"Retry-After": "1"})


def error_reply(error: Exception) -> Json:
    """A `KglinkError` that gets this far came from the graph, since requests are checked first."""
    status, message, headers = 502, str(error), None
    if isinstance(error, UnicodeDecodeError) or isinstance(error.__cause__, UnicodeDecodeError):
        status, message = 400, "The request is not UTF-8. Encode it so, and send it again."
    elif isinstance(error, HTTPException):
        status, headers = error.status_code, error.headers
        message = _LOST if error.detail in ("Not Found", "Method Not Allowed") else error.detail
    elif isinstance(error, RequestValidationError | ValidationError):
        status, message = 400, f"{'; '.join(map(_fault, error.errors()[:3]))}. See /openapi.json."
    # Reconciliation clients look for the status in the body.
    return Json({"status": "error", "error": message}, status, headers)


def _fault(found: Mapping[str, Any]) -> str:
    if found["type"] == "json_invalid" and found["loc"][:1] == ("body",):
        return (
            f'The body is not one JSON value, such as {{"text": "Oslo"}}: {found["ctx"]["error"]}'
        )
    place = ".".join(str(part) for part in found["loc"] if not str(part).startswith("<"))
    return f"{place:.200}: {found['msg']}".removeprefix(": ")
