"""The order of training: mentions and contexts first, then the rules on texts new to those."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import chain
from random import Random
from typing import NamedTuple
from zlib import crc32

import numpy as np
import torch

from kg_loaders.store import Store
from kglink.encoders.encoder import Encoder, Encoding
from kglink.evaluation.gold import Example
from kglink.features import names
from kglink.rankers.default import ranker
from kglink.rankers.default.contexts import COLUMNS
from kglink.rankers.default.judge import Judge
from kglink.rankers.folder import Saved
from kglink.training.checkpoint import Checkpoint, Step
from kglink.training.default import judges
from kglink.training.default.cast import Cast
from kglink.training.default.descent import Arrays, Descent
from kglink.training.default.glossing import WIDTH, other_names, train_space, untrained_space
from kglink.training.default.invention import Inventor
from kglink.training.default.languages import train_languages, untrained_languages
from kglink.training.default.lessons import Lesson, from_gold
from kglink.training.default.placing import with_spans
from kglink.training.default.practice import rounds
from kglink.training.default.spans import train_spans, untrained_spans
from kglink.training.default.towers import Exercises, train_towers, untrained_towers
from kglink.training.examples import question

THRESHOLD = 0.4  # for calibrated scores, the best F1 lies at about half of itself
_FOLDS, _FOLD_SHARE = 3, 0.36  # of the invented lessons
_MEMBERS = 3  # of a mean: of finishes, and of a predicate's networks in the pass that decides
_REPEATS = 2  # more of each complete lesson, as these are few
_RULE_EPOCHS = 3  # times those of the networks before them


class Syllabus(NamedTuple):
    common: list[Lesson]  # the networks learn these first
    folds: list[list[Lesson]]  # the rules learn these, from networks that have not


class Rereading:
    """An encoder that remembers the lessons' states, in half precision."""

    def __init__(self, encoder: Encoder) -> None:
        self.name, self.tokenizer, self.embeddings = (
            encoder.name,
            encoder.tokenizer,
            encoder.embeddings,
        )
        self._encoder = encoder
        self.known: dict[str, Encoding] = {}

    def remember(self, texts: Sequence[str], descent: Descent) -> None:
        new = sorted(set(texts) - self.known.keys(), key=len)
        for first in descent.progress(range(0, len(new), 256), "Reading the texts"):
            run = new[first : first + 256]
            for text, encoding in zip(run, self._encoder.encode(run), strict=True):
                self.known[text] = replace(encoding, layers=encoding.layers.astype(np.float16))

    def encode(self, texts: Sequence[str]) -> list[Encoding]:
        fresh = iter(self._encoder.encode([text for text in texts if text not in self.known]))
        return [
            replace(known, layers=torch.from_numpy(known.layers).float().numpy())
            if (known := self.known.get(text))
            else next(fresh)
            for text in texts
        ]


def untrained(encoder: Encoder | None, seed: int) -> Saved:
    torch.manual_seed(seed)
    settings = {"encoder": encoder and encoder.name, "threshold": THRESHOLD}
    saved = _with(Saved("default", settings), "spans", untrained_spans(encoder))
    first = judges.untrained_judge(judges.FIRST, len(names.COLUMNS), 1 if encoder else _MEMBERS)
    saved = _with_judge(saved, "first", first)
    if encoder:
        saved = _with(saved, "space", untrained_space(encoder))
        saved = _with(saved, "languages", untrained_languages(encoder))
        saved = _with(saved, "towers", untrained_towers(encoder.embeddings.shape[1], WIDTH))
        saved = _with_judge(
            saved, "second", judges.untrained_judge(judges.SECOND, len(COLUMNS), _MEMBERS)
        )
    return saved


@dataclass
class Course:
    gold: Mapping[Store, Sequence[Example]]  # aligned; may be empty for a graph
    invented: int  # lessons to make from each graph
    encoder: Rereading | None
    descent: Descent
    checkpoint: Checkpoint
    seed: int
    _exercises: Exercises | None = None

    def teach(self, saved: Saved) -> Saved:
        if space := ranker.name_space(saved, self.encoder):
            for lessons in (self.lessons.common, *self.lessons.folds):
                lessons[:] = [with_spans(lesson, space) for lesson in lessons]
            self._exercises = Exercises(space)
        saved = self._step("networks", lambda d: self._networks(saved, self.lessons.common, d))
        ruled = self._step("rules", lambda d: self._rules(saved, d))
        return self._step("finish", partial(self._mean_finish, ruled))

    @cached_property
    def lessons(self) -> Syllabus:
        rng = Random(self.seed)
        parts: list[list[Lesson]] = [[] for _ in range(1 + _FOLDS)]
        shares = 1 - _FOLD_SHARE, *[_FOLD_SHARE / _FOLDS] * _FOLDS
        for kg, examples in self.gold.items():
            cast = Cast(kg, 2 * self.invented + 100, rng)
            for part, share in enumerate(shares):
                inventor = Inventor(cast, rng, partial(_belongs, part))
                gold = from_gold([e for e in examples if _part(e) == part], kg)
                steps = self.descent.progress(range(int(share * self.invented)), "Inventing texts")
                parts[part] += inventor.lessons(steps, gold)
                parts[part] += [lesson.recased(rng, lower=0.15) for lesson in gold]
        if self.encoder:
            texts = [text for k in chain(*parts) for text in (k.document().readable, k.context)]
            self.encoder.remember(texts, self.descent)
        return Syllabus(parts[0], parts[1:])

    def _step(self, name: str, work: Callable[[Descent], Saved]) -> Saved:
        """Each step has its own seed, so that a resumed run ends as an unbroken one does."""

        def run() -> Step:
            torch.manual_seed(seed := crc32(name.encode(), self.seed))
            saved = work(replace(self.descent, rng=Random(seed)))
            return Step(saved.weights, saved.settings)

        weights, settings = self.checkpoint.once(name, run)
        return Saved("default", settings, weights)

    def teach_names(self, saved: Saved) -> Saved:
        """The space of names and the languages: the encoder's knowledge, which suits any graph."""
        return self._step("names", partial(self._names, saved)) if self.encoder else saved

    def _names(self, saved: Saved, descent: Descent) -> Saved:
        assert self.encoder
        bare = [k for kg in self.gold for k in other_names(kg, 2 * self.invented, descent.rng)]
        self.encoder.remember([lesson.document().readable for lesson in bare], descent)
        lessons, descent = self.lessons.common + bare, replace(descent, epochs=2 * descent.epochs)
        for name, train in ("space", train_space), ("languages", train_languages):
            start = ranker.part(saved.weights, name)
            saved = _with(saved, name, train(start, lessons, self.encoder, descent))
        return saved

    def _networks(self, saved: Saved, lessons: list[Lesson], descent: Descent) -> Saved:
        spans = train_spans(ranker.part(saved.weights, "spans"), lessons, self.encoder, descent)
        if self._exercises:
            towers = ranker.part(saved.weights, "towers")
            saved = _with(saved, "towers", train_towers(towers, lessons, self._exercises, descent))
        return _with(saved, "spans", spans)

    def _finish(self, saved: Saved, folds: Sequence[list[Lesson]], descent: Descent) -> Saved:
        """Goes on with the folds, and with some common lessons so as not to forget those."""
        new, common = list(chain(*folds)), self.lessons.common
        lessons = new + descent.rng.sample(common, min(len(common), len(new) // 2))
        lessons += _REPEATS * [lesson for lesson in new if lesson.complete]
        return self._networks(saved, lessons, replace(descent, epochs=2, rate=descent.rate / 2))

    def _mean_finish(self, saved: Saved, descent: Descent) -> Saved:
        """The mean of several finishes owes less to the order of the lessons than any one."""
        runs = [self._finish(saved, self.lessons.folds, descent).weights for _ in range(_MEMBERS)]
        means = {name: np.mean([run[name] for run in runs], 0) for name in saved.weights}
        return replace(saved, weights=means)

    def _rules(self, saved: Saved, descent: Descent) -> Saved:
        """Each fold is played by networks that have been finished on the others."""
        folds, space = self.lessons.folds, ranker.name_space(saved, self.encoder)
        reach = ranker.reach(space)
        players = [self._finish(saved, folds[:i] + folds[i + 1 :], descent) for i in range(_FOLDS)]
        played = [
            rounds(fold, ranker.finder(player, self.encoder), reach, descent)
            for fold, player in zip(folds, players, strict=True)
        ]
        descent = replace(descent, epochs=_RULE_EPOCHS * descent.epochs)
        cases = [case for own in chain(*played) for case in own.cases()]
        first = judges.train_judge(
            ranker.judge(saved, "first", names.COLUMNS), cases, 0.05, descent
        )
        if space:
            cases = []
            for player, fold in zip(players, played, strict=True):
                contexts = ranker.contexts(player, space)
                for own in descent.progress(fold, "Weighing contexts"):
                    cases += own.survivors(first, contexts).cases()
            second = judges.train_judge(
                ranker.judge(saved, "second", COLUMNS), cases, 0.15, descent
            )
            saved = _with_judge(saved, "second", second)
        return _with_judge(saved, "first", first)


def _belongs(part: int, frame: str) -> bool:
    """Each fold has frames of its own, or the rules would trust the networks far too much."""
    return max(0, crc32(frame.encode()) % (2 * _FOLDS) - _FOLDS + 1) == part


def _part(example: Example) -> int:
    """0 for the common lessons, else a fold. Complete examples are all in folds: they calibrate."""
    draw = crc32(question(example).encode())
    return 1 + draw % _FOLDS if example.complete or draw % 1000 < 1000 * _FOLD_SHARE / 3 else 0


def _with(saved: Saved, name: str, weights: Arrays, dtype: type = np.float16) -> Saved:
    own: Arrays = {f"{name}.{key}": array.astype(dtype) for key, array in weights.items()}
    return replace(saved, weights={**saved.weights, **own})


def _with_judge(saved: Saved, name: str, judge: Judge) -> Saved:
    columns = COLUMNS[: len(judge.weights["hidden"])]
    own = {"rule": judge.rule.to_json(), "predicates": judge.names, "columns": columns}
    settings = {**saved.settings, name: own}
    return replace(_with(saved, name, dict(judge.weights), np.float32), settings=settings)
