"""Which tokens may come next, if the output is to be one of a graph's names."""

from bisect import bisect_left
from collections.abc import Iterable, Sequence
from functools import lru_cache


class Trie:
    """Sorted token sequences: those under one node lie together, and bisection finds them."""

    def __init__(self, entries: Iterable[tuple[Sequence[int], str]]) -> None:
        self._entries = sorted({(_packed(tokens), name) for tokens, name in entries})
        self.depth = max((len(packed) for packed, _ in self._entries), default=0)
        self._following = lru_cache(maxsize=4096)(self._children)

    def following(self, prefix: Sequence[int]) -> list[int]:
        return self._following(_packed(prefix))

    def names(self, tokens: Sequence[int]) -> list[str]:
        """Several names have the same tokens where a model lacks their letters."""
        packed = _packed(tokens)
        first, last = (bisect_left(self._entries, (bound,)) for bound in (packed, packed + "\0"))
        return [name for _, name in self._entries[first:last]]

    def _children(self, prefix: str) -> list[int]:
        tokens, at = [], bisect_left(self._entries, (prefix + "\0",))
        while at < len(self._entries) and (packed := self._entries[at][0]).startswith(prefix):
            tokens.append(ord(packed[len(prefix)]))
            at = bisect_left(self._entries, (prefix + chr(tokens[-1] + 1),), at)
        return tokens


def _packed(tokens: Sequence[int]) -> str:
    """A character a token: a tenth of a tuple's memory."""
    return "".join(map(chr, tokens))
