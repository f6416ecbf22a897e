"""Who may ask the server, and for how much."""

from dataclasses import dataclass, field

OPENREFINE = ("http://127.0.0.1:3333", "http://localhost:3333")


@dataclass(frozen=True)
class Limits:
    body_bytes: int = 1_000_000  # beyond this and the next two: 413
    batch: int = 1_000  # texts, queries or ids in a request, and mentions in a text
    text_length: int = 100_000
    queue: int = 5_000  # waiting texts or mentions, a long one counting as several
    requests: int = 256  # under way at once; beyond this and the last: 429
    body_seconds: float = 30  # to send a body; beyond this: 408


@dataclass(frozen=True)
class Settings:
    token: str | None = field(default=None, repr=False)
    origins: tuple[str, ...] = OPENREFINE  # the sites whose pages may call the server
    hosts: tuple[str, ...] = ()  # its names besides localhost, which matter if there is no token
    match_score: float = 0.9  # from which /reconcile calls a candidate a match
    limits: Limits = Limits()
