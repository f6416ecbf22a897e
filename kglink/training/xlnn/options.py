"""What `kglink train --ranker xlnn --set NAME=VALUE` can change, and the presets."""

from dataclasses import dataclass, fields
from pathlib import Path

from kg_loaders.errors import KglinkError
from kglink.rankers.folder import SHIPPED
from kglink.rankers.logic.rule import Rule
from kglink.rankers.xlnn.catalogue import Settings
from kglink.rankers.xlnn.paper import SETS, paper_rule
from kglink.training.options import check_least

_RULES = SHIPPED.parent / "rankers" / "xlnn"
_AT_LEAST = {"candidates": 1, "survivors": 2, "description_words": 1, "beams": 2, "folds": 2}


@dataclass(frozen=True)
class Options(Settings):
    """Here `generators` and `decoder` name the models to start from."""

    rules: Rule | str | None = None  # a rule or its file; it takes the place of `features`
    features: tuple[str, ...] = ()  # of the paper's sets; with neither, the shipped rule
    sieve: Rule | str | None = None  # the rule that chooses the survivors
    loss: str = "likelihood"  # or "margin"
    margin: float = 0.6
    epochs: int = 120
    learning_rate: float = 0.2
    folds: int = 5  # of the gold pairs that the generators are tuned on
    tuning_epochs: float = 3.0
    tuning_rate: float = 3e-4
    decoder_pairs: int = 50_000  # with 0, the decoder is used as it is

    def __post_init__(self) -> None:
        if self.loss not in ("likelihood", "margin"):
            raise KglinkError(f"loss is {self.loss!r}, but must be 'likelihood' or 'margin'.")
        check_least(self, _AT_LEAST)

    @property
    def settings(self) -> Settings:
        return Settings(**{field.name: getattr(self, field.name) for field in fields(Settings)})

    def rule(self) -> Rule:
        if self.features and not self.rules:
            return paper_rule(self.features, len(self.generators))
        return _as_rule(self.rules or _RULES / "shipped.rules")

    def sieve_rule(self) -> Rule:
        return _as_rule(self.sieve or _RULES / "sieve.rules")


def _as_rule(given: Rule | str | Path) -> Rule:
    return given if isinstance(given, Rule) else Rule.read(str(given))


PRESETS = {
    "xlnn": Options(),
    "paper": Options(
        features=SETS,
        loss="margin",
        generators=("facebook/mbart-large-50", "google/mt5-base"),
        decoder="facebook/mbart-large-50",
        tuning_rate=5e-5,
        survivors=250,
        description_words=100,
    ),
}
