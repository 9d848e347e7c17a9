from dataclasses import asdict, dataclass, field
from typing import Any
from urllib.parse import urlencode

from pipeline.agreement.raters import NAMES
from pipeline.bootstrap import Estimate

TITLES = NAMES | {
    "mean_fleiss_kappa": "Fleiss’ kappa, mean of the traits",
    "mean_rating": "Mean rating",
    "precision": "Precision",
    "recall": "Recall",
    "per_vote": "Votes that agree",
    "per_majority": "Majorities that agree",
    "gold_accuracy": "Right on gold items",
}


@dataclass(frozen=True)
class Figure:
    """One number of a report, with the filter that lists the items behind it."""

    section: str
    statistic: str
    estimate: Estimate | None
    items: int
    behind: dict[str, Any]
    group: str = ""  # "" is all groups pooled
    of: str = ""  # a label, a reviewer or a phase
    against: str = ""
    undefined: str = field(default="", kw_only=True)  # why, if there is no estimate

    def __post_init__(self) -> None:
        object.__setattr__(self, "estimate", self.estimate and self.estimate.resting_on(self.items))

    @property
    def title(self) -> str:
        return TITLES.get(self.statistic, self.statistic)

    @property
    def query(self) -> str:
        return urlencode(self.behind | ({"group": self.group} if self.group else {}))

    @property
    def bar(self) -> dict[str, str] | None:
        """Where to draw it, in percent of an axis from -0.25 to 1."""
        if self.estimate is None:
            return None
        points = {name: self.estimate.value if at is None else at for name, at in asdict(self.estimate).items()}
        return {name: f"{2 + 96 * (max(at, -0.25) + 0.25) / 1.25:.1f}%" for name, at in points.items()}

    def as_row(self) -> dict[str, Any]:
        numbers = asdict(self.estimate) if self.estimate else dict.fromkeys(("value", "low", "high"))
        names = {name: getattr(self, name) for name in ("section", "statistic", "of", "against")}
        rest = {"items": self.items, "undefined": "" if self.estimate else self.undefined, "items_query": self.query}
        return {"group": self.group or "all, pooled"} | names | numbers | rest


def count(value: float) -> Estimate:
    return Estimate(value, None, None)
