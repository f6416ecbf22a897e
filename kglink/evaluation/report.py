"""What an evaluation found."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any

from kg_loaders.errors import KglinkError
from kglink.evaluation.metrics import Figures
from kglink.evaluation.misses import Miss, Spurious
from kglink.results import Result

_BY_LANGUAGE = ("texts", "mentions", "precision", "recall", "f1", "accuracy", "candidate_recall")


@dataclass(frozen=True, repr=False)
class Report:
    """Figures, overall and by language, and the errors behind them. `report["f1"]` is a figure."""

    figures: Figures
    languages: Mapping[str, Figures]
    misses: tuple[Miss, ...]
    spurious: tuple[Spurious, ...]
    results: tuple[Result, ...]  # one for each text, in order

    def __getitem__(self, name: str) -> Any:
        if name not in self.figures:
            raise KglinkError(f"This report has no {name}. It has: {', '.join(self.figures)}.")
        return self.figures[name]

    @property
    def causes(self) -> dict[str, int]:
        """How many misses each stage caused."""
        return dict(Counter(miss.cause for miss in self.misses).most_common())

    def to_dict(self) -> dict[str, Any]:
        return self.figures | {
            "languages": dict(self.languages),
            "causes": self.causes,
            "misses": [asdict(miss) for miss in self.misses],
            "spurious": [asdict(link) for link in self.spurious],
        }

    def __repr__(self) -> str:
        causes = ", ".join(f"{cause} {count}" for cause, count in self.causes.items())
        errors = {"misses": f"{len(self.misses)} ({causes})" if causes else 0}
        rows = self.figures | errors | {"spurious": len(self.spurious)}
        lines = [f"{name:<19}{_shown(value)}" for name, value in rows.items()]
        if len(self.languages) > 1:
            names = [name for name in _BY_LANGUAGE if name in self.figures]
            lines += ["", f"{'lang':<8}" + "".join(f"{name:<11}" for name in names)]
            for lang, figures in self.languages.items():
                lines.append(f"{lang:<8}" + "".join(f"{_shown(figures.get(n)):<11}" for n in names))
        return "\n".join(line.rstrip() for line in lines)


def _shown(value: object) -> str:
    if isinstance(value, list):
        return " to ".join(f"{bound:.3f}" for bound in value)
    return "-" if value is None else f"{value:.4f}" if isinstance(value, float) else str(value)
