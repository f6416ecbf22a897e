"""mGENRE's candidates (De Cao et al., 2021): a seq2seq model writes names, held to a trie."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache

import numpy as np
import orjson

from kg_loaders.graph import KnowledgeGraph, Match, NameKind, prominent_entities
from kglink.batch import Batch, Candidates, Hit
from kglink.cache import MemoryCache, identity, stored
from kglink.encoders.seq2seq import Seq2Seq
from kglink.extras import needs_extra

with needs_extra("train"):
    import torch
    from transformers import GenerationConfig

_AROUND = 120  # characters of context on either side
_LONGEST = 32  # tokens of a name
_BATCH, _NAMESAKES = 16, 20


def marked(before: str, mention: str, after: str) -> str:
    return f"{before[-_AROUND:]} [START] {mention} [END] {after[:_AROUND]}".strip()


def tagged(name: str, lang: str) -> str:
    return f"{name} >> {lang or 'mul'}"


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


class Decoder:
    """Writes the labels, in any language, of a graph's `entities` most prominent entities."""

    def __init__(self, writer: Seq2Seq, entities: int, beams: int) -> None:
        self._writer, self._entities, self._beams = writer, entities, beams
        self._tries: MemoryCache[str, Trie] = MemoryCache(2)
        first = writer.model.prepare_decoder_input_ids_from_labels(
            torch.tensor([writer.tokens("")])
        )
        writer.model.generation_config = GenerationConfig(  # with none of the model's own habits
            num_beams=beams,
            num_return_sequences=beams,
            length_penalty=0.5,
            decoder_start_token_id=int(first[0, 0]),
            eos_token_id=writer.tokenizer.eos_token_id,
            pad_token_id=writer.tokenizer.pad_token_id,
            return_dict_in_generate=True,
            output_scores=True,
        )

    def __call__(self, batch: Batch) -> Candidates:
        kg = batch.kg
        sources = [
            (marked(d.readable[:start], d.readable[start:end], d.readable[end:]), d.lang)
            for d, start, end in batch.spans
        ]

        def write(new: list[tuple[str, str | None]]) -> Iterator[bytes]:
            [trie] = self._tries.get([kg.version], lambda _: [self._build(kg)])
            tokens = [self._writer.tokens(*source) for source in new]
            for start in range(0, len(tokens), _BATCH):
                yield from map(orjson.dumps, self._write(tokens[start : start + _BATCH], trie))

        if not kg.prominent(1):
            return Candidates.of()
        model = f"{identity(self._writer.name)} {kg.version} {self._entities} {self._beams}"
        written = enumerate(map(orjson.loads, stored(model, sources, write)))
        return Candidates.of(hit for row, names in written for hit in _hits(row, names, kg))

    def _build(self, kg: KnowledgeGraph) -> Trie:
        entries = (
            (self._writer.tokens(tagged(label, lang)), label)
            for entity in prominent_entities(kg, self._entities)
            for lang, label in entity.labels.items()
        )
        return Trie((self._ended(ids), label) for ids, label in entries if len(ids) <= _LONGEST)

    def _ended(self, tokens: list[int]) -> list[int]:
        end = self._writer.tokenizer.eos_token_id
        return tokens[: tokens.index(end) + 1] if end in tokens else tokens

    @torch.inference_mode()
    def _write(self, sources: list[list[int]], trie: Trie) -> Iterator[list[tuple[str, float]]]:
        """For each source, names with logprob / √length."""
        model, tokenizer = self._writer.model, self._writer.tokenizer
        ids, mask = self._writer.padded(sources)
        output = model.generate(
            input_ids=ids,
            attention_mask=mask,
            max_new_tokens=trie.depth + 1,
            prefix_allowed_tokens_fn=lambda _, written: (
                trie.following(written[1:].tolist()) or [tokenizer.pad_token_id]
            ),
        )
        beams = list(zip(output.sequences.tolist(), output.sequences_scores.tolist(), strict=True))
        for first in range(0, len(beams), self._beams):
            yield [
                (name, score)
                for tokens, score in beams[first : first + self._beams]
                for name in trie.names(self._ended(tokens[1:]))[:_NAMESAKES]
                if score > -1e6  # or else the beam was wider than the trie
            ]


def _hits(mention: int, hypotheses: Sequence[tuple[str, float]], kg: KnowledgeGraph) -> list[Hit]:
    """score(e) = log Σ exp(logprob(h) / √length(h)), over the hypotheses that name e."""
    found = kg.find([name for name, _ in hypotheses], "exact", _NAMESAKES)
    summed: dict[str, Hit] = {}
    for (name, score), matches in zip(hypotheses, found, strict=True):
        for match in filter(_by_label, matches):
            hit = summed.get(match.iri, Hit(mention, match, "decoder", name, -np.inf))
            summed[match.iri] = hit._replace(similarity=float(np.logaddexp(hit.similarity, score)))
    return sorted(summed.values(), key=lambda hit: (-hit.similarity, -hit.match.prior))


def _by_label(match: Match) -> bool:
    return match.kind == NameKind.LABEL
