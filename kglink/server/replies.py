"""JSON replies, and errors as `{"error": "one line"}`."""

import json
from typing import Any

from fastapi.exceptions import RequestValidationError
from pydantic import ValidationError
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse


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
    if isinstance(error, HTTPException):
        status, message, headers = error.status_code, error.detail, error.headers
    elif isinstance(error, RequestValidationError | ValidationError):
        faults = (f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors()[:3])
        status, message = 400, f"{'; '.join(faults).removeprefix(': ')}. See /openapi.json."
    # Reconciliation clients look for the status in the body.
    return Json({"status": "error", "error": message}, status, headers)
