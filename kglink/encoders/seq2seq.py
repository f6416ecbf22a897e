"""Any Hugging Face sequence-to-sequence model: how likely is this text, given that one?"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from tokenizers import Tokenizer

from kg_loaders.errors import KglinkError
from kg_loaders.home import offline
from kglink.extras import needs_extra

with needs_extra("train"):
    import torch
    from torch import Tensor
    from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

MAX_TOKENS = 128
_PAIRS_A_RUN = {"cpu": 16, "cuda": 128}
_IGNORED = -100  # as a label


class Pair(NamedTuple):
    source: str
    target: str
    source_lang: str | None = None
    target_lang: str | None = None


class Seq2Seq:
    def __init__(self, name: str, device: str) -> None:
        try:
            self.model = AutoModelForSeq2SeqLM.from_pretrained(
                name, use_safetensors=True, local_files_only=offline(), dtype=torch.float32
            ).to(device)
            self.tokenizer = AutoTokenizer.from_pretrained(name, local_files_only=offline())
            self._pieces = Tokenizer.from_str(self.tokenizer.backend_tokenizer.to_str())
        except (OSError, ValueError, RuntimeError, AssertionError, AttributeError) as error:
            raise KglinkError(
                f"The seq2seq model {name} could not be loaded on {device!r} ({error}). "
                "Name a Hugging Face model or a folder with safetensors weights and tokenizer.json."
            ) from error
        self.name = name
        self._pieces.no_padding()
        self._pieces.enable_truncation(MAX_TOKENS)
        self._pieces.encode_special_tokens = True  # "</s>" in a user's text stays text
        codes = getattr(self.tokenizer, "lang_code_to_id", {})
        self._codes = {code.partition("_")[0]: token for code, token in codes.items()}

    def tokens(self, text: str, lang: str | None = None) -> list[int]:
        """With the end token and, for mBART, the language's. One that it lacks is English."""
        ids = self._pieces.encode(text, add_special_tokens=False).ids
        ids.append(self.tokenizer.eos_token_id)
        if not self._codes:
            return ids
        code = self._codes.get((lang or "en").partition("-")[0], self._codes["en"])
        return [code, *ids] if self.tokenizer.prefix_tokens else [*ids, code]

    def padded(self, rows: Iterable[Sequence[int]]) -> tuple[Tensor, Tensor]:
        """The tokens, and a mask of those that are not padding."""
        tensors = [torch.tensor(row, device=self.model.device) for row in rows]
        ids = torch.nn.utils.rnn.pad_sequence(tensors, batch_first=True, padding_value=-1)
        return ids.masked_fill(ids < 0, self.tokenizer.pad_token_id), ids >= 0

    def log_likelihoods(self, pairs: Sequence[Pair]) -> tuple[Tensor, Tensor]:
        """Equation 3, Σₖ log p(xₖ | x₍<k₎, source), and the number of its terms."""
        sources = {(pair.source, pair.source_lang): None for pair in pairs}
        rows = {source: row for row, source in enumerate(sources)}
        order = [rows[pair.source, pair.source_lang] for pair in pairs]
        ids, mask = self.padded(self.tokens(*source) for source in sources)
        states = self.model.get_encoder()(input_ids=ids, attention_mask=mask)[0]
        targets, real = self.padded(self.tokens(pair.target, pair.target_lang) for pair in pairs)
        labels = targets.masked_fill(~real, _IGNORED)
        logits = self.model(
            encoder_outputs=(states[order],),
            attention_mask=mask[order],
            decoder_input_ids=self.model.prepare_decoder_input_ids_from_labels(labels),
            use_cache=False,
        ).logits
        losses = torch.nn.functional.cross_entropy(
            logits.flatten(0, 1), labels.flatten(), reduction="none"
        )
        return -losses.view_as(labels).sum(1), real.sum(1)

    def length(self, pair: Pair) -> int:
        return len(self.tokens(pair.target))

    @torch.inference_mode()
    def score(self, pairs: Sequence[Pair]) -> np.ndarray:
        """Rows of a log-likelihood and its number of tokens."""
        order = sorted(range(len(pairs)), key=lambda i: (self.length(pairs[i]), pairs[i].source))
        size = _PAIRS_A_RUN.get(self.model.device.type, 16)
        scores = np.zeros((len(pairs), 2))
        for run in (order[i : i + size] for i in range(0, len(order), size)):
            scores[run] = torch.stack(self.log_likelihoods([pairs[i] for i in run]), 1).cpu()
        return scores
