"""A Unigram tokenizer whose vocabulary SentencePiece holds, in a sixth of the memory."""

import json
from functools import lru_cache
from itertools import accumulate, pairwise
from pathlib import Path

from sentencepiece import SentencePieceProcessor
from tokenizers import Encoding, PreTokenizedString, Token, Tokenizer

from kglink.encoders.encoder import plain_tokenizer

_RULES, _PIECES = "rules.json", "pieces.model"


class PieceTokenizer:
    """Only the cutting of a word is SentencePiece's, so offsets are those of `tokenizers`."""

    def __init__(self, folder: Path) -> None:
        self._rules = plain_tokenizer(Tokenizer.from_file(str(folder / _RULES)))
        self._pieces = SentencePieceProcessor(model_proto=(folder / _PIECES).read_bytes())
        self._tokens = lru_cache(20_000)(self._cut)

    def encode(self, text: str, *, add_special_tokens: bool = True) -> Encoding:
        words = PreTokenizedString(text)
        words.normalize(self._rules.normalizer.normalize)
        self._rules.pre_tokenizer.pre_tokenize(words)
        words.tokenize(self._tokens)
        return self._rules.post_process(words.to_encoding(), None, add_special_tokens)

    def word_ids(self, word: str) -> list[int]:
        return self._pieces.encode("▁" + self._rules.normalizer.normalize_str(word))

    def _cut(self, word: str) -> list[Token]:
        pieces = self._pieces.encode_as_pieces(word)
        spans = pairwise(accumulate((len(piece.encode()) for piece in pieces), initial=0))
        return list(map(Token, self._pieces.piece_to_id(pieces), pieces, spans))


def convert(tokenizer: Path, folder: Path) -> None:
    """Writes the files of a `PieceTokenizer` that equals a `tokenizer.json`."""
    from sentencepiece.sentencepiece_model_pb2 import ModelProto  # type: ignore[attr-defined]

    rules = json.loads(tokenizer.read_bytes())
    model, kind = ModelProto(), ModelProto.SentencePiece
    model.normalizer_spec.add_dummy_prefix = model.normalizer_spec.remove_extra_whitespaces = False
    for piece, score in rules["model"]["vocab"]:
        model.pieces.add(piece=piece, score=score)
    for special in rules["added_tokens"]:
        model.pieces[special["id"]].type = kind.CONTROL
    model.pieces[rules["model"]["unk_id"]].type = kind.UNKNOWN
    (folder / _PIECES).write_bytes(model.SerializeToString())
    rules |= {"model": {"type": "Unigram", "vocab": []}, "added_tokens": []}
    (folder / _RULES).write_text(json.dumps(rules), encoding="utf-8")
