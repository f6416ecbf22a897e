"""The matcher's settings."""

from dataclasses import dataclass, fields, replace

from kg_loaders.errors import KglinkError
from kglink.encoders.encoder import DEFAULT_ENCODER
from kglink.rankers.matcher.network import INPUTS
from kglink.rankers.matcher.search import Search
from kglink.training.options import check_least

_POSITIVE = (
    *("search_limit", "survivors", "words", "batch", "negatives", "tagger_epochs", "epochs"),
    *("character_width", "filters", "hidden"),
)


@dataclass(frozen=True)
class Options:
    """The defaults are the paper's, where it gives a value. docs/matcher.md explains each."""

    encoder: str = "google-bert/bert-base-uncased"
    batch: int = 32
    shallow_rate: float = 1e-3
    deep_rate: float = 1e-5
    # The tagger
    tune_tagger: bool = True
    tagger_depth: int = 0
    tagger_epochs: int = 3
    # Candidates
    search_limit: int = 50
    always_fuzzy: bool = True
    survivors: int = 500  # all that ten searches can find
    triples: int = 5
    words: int = 64
    # The ranking model
    grains: tuple[str, ...] = tuple(INPUTS)
    character_width: int = 50
    filters: int = 100
    hidden: int = 30
    margin: float = 0.5
    negatives: int = 1
    epochs: int = 3
    rounds: int = 5
    # Beyond the paper
    adapt_steps: int = 0
    joint: bool = False
    prior: bool = False

    def __post_init__(self) -> None:
        if not self.grains or not set(self.grains) <= INPUTS.keys():
            raise KglinkError(f"grains must be some of {', '.join(INPUTS)}.")
        check_least(self, dict.fromkeys(_POSITIVE, 1))

    @property
    def search(self) -> Search:
        return Search(**{field.name: getattr(self, field.name) for field in fields(Search)})


PAPER = Options()
SHIPPED = replace(
    PAPER,
    encoder=DEFAULT_ENCODER,
    tune_tagger=False,
    tagger_depth=2,
    tagger_epochs=8,
    always_fuzzy=False,
    survivors=10,
    words=24,
    epochs=8,
    rounds=0,
    joint=True,
    prior=True,
)
