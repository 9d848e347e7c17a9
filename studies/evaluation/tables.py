"""Turns a run's responses into its tables: scores, valid rates, and paired differences with their intervals."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from pipeline.bootstrap import Estimate
from pipeline.evaluation.abilities import ABILITIES
from pipeline.evaluation.paired import accuracy, accuracy_change, paired_means
from workers.models import Run
from workers.stages import Json

Key = tuple[str, float]  # a method and its alpha
BASELINE = ("baseline", 0.0)
OVERALL = "all items"


@dataclass(frozen=True)
class Grid:
    """The responses of one trait in one scoring mode. An array has a value per item, and NaN where it is invalid."""

    trait: str
    scoring: str
    items: list[int]
    hits: dict[Key, np.ndarray]
    margins: dict[Key, np.ndarray]
    invalid: dict[Key, Counter[str]]


def grids(run: Run) -> list[Grid]:
    found: dict[tuple[str, str], dict[Key, dict[int, Any]]] = defaultdict(lambda: defaultdict(dict))
    columns = ("trait", "scoring", "method", "alpha", "item", "hit", "margin", "invalid")
    for trait, scoring, method, alpha, item, *answer in run.responses.values_list(*columns):
        found[trait, scoring][method, alpha][item] = answer
    made = []
    for (trait, scoring), own in found.items():
        if trait:
            conditions = found.get(("", scoring), {}) | own
            items = sorted(conditions[BASELINE])
            hits, margins = (
                {key: np.array([by[item][at] for item in items], dtype=float) for key, by in conditions.items()}
                for at in (0, 1)
            )
            invalid = {key: Counter(answer[2] for answer in by.values() if answer[2]) for key, by in conditions.items()}
            made.append(Grid(trait, scoring, items, hits, margins, invalid))
    return made


def _as_json(estimate: Estimate | None) -> Json | None:
    return asdict(estimate) if estimate else None


def situation_table(grid: Grid, clusters: Mapping[int, Hashable], seed: int) -> Json:
    """The paper's Table 2 for one trait. A swing is a method's highest alpha minus its lowest."""
    columns: dict[Any, np.ndarray] = {}
    methods = list(dict.fromkeys(method for method, _ in grid.hits if method != "baseline"))
    ends = {method: [pick(key for key in grid.hits if key[0] == method) for pick in (min, max)] for method in methods}
    for measure, values in (("score", grid.hits), ("margin", grid.margins)):
        for key, column in values.items():
            columns[key, measure], columns[key, f"{measure}_change"] = column, column - values[BASELINE]
        for method, (low, high) in ends.items():
            columns[method, measure] = values[high] - values[low]
    means = paired_means(list(columns.values()), [clusters[item] for item in grid.items], seed)
    found = dict(zip(columns, map(_as_json, means), strict=True))
    rows = [
        {"method": key[0], "alpha": key[1], "valid_rate": float(np.mean(~np.isnan(hits))), "invalid": grid.invalid[key]}
        | {name: found[key, name] for name in ("score", "score_change", "margin", "margin_change")}
        for key, hits in grid.hits.items()
    ]
    measure = "score" if grid.scoring == "generation" else "margin"
    swings = {method: found[method, measure] for method in methods}
    down, up = (found[key, f"{measure}_change"] for key in ends["feature"])
    least = swings["feature"]["low"] if swings["feature"] else None
    by_chance = [abs(swing["value"]) for method, swing in swings.items() if method.startswith("random") and swing]
    return {
        "trait": grid.trait,
        "scoring": grid.scoring,
        "items": len(grid.items),
        "rows": rows,
        "measure": measure,
        "swings": swings,
        "both_ways": bool(
            down and up and down["high"] is not None and up["low"] is not None and down["high"] < 0 < up["low"]
        ),
        "largest_random_swing": max(by_chance, default=None),
        "beats_random": (least is not None and least > max(by_chance)) if by_chance else None,
    }


def random_count(table: Json) -> int:
    """The random directions in a Situation table."""
    return sum(each.startswith("random") for each in table["swings"])


def behaviour_table(grid: Grid, abilities: Mapping[int, Sequence[str]]) -> Json:
    """The paper's Tables 11 to 15 for one trait. q is Benjamini-Hochberg over its abilities and both directions."""
    from scipy.stats import false_discovery_control

    from pipeline.contrast import mcnemar_p

    keys = {"low": ("feature", -1.0), "baseline": BASELINE, "high": ("feature", 1.0)}
    rows, tested = [], []
    for ability in (OVERALL, *ABILITIES):
        chosen = np.array([ability == OVERALL or ability in abilities[item] for item in grid.items])
        if not chosen.any():
            continue
        hits = {name: grid.hits[key][chosen] for name, key in keys.items()}
        changes = {f"{name}_change": hits[name] - hits["baseline"] for name in ("low", "high")}
        found = {name: _as_json(accuracy(column)) for name, column in hits.items()}
        found |= {name: _as_json(accuracy_change(column)) for name, column in changes.items()}
        for name, change in changes.items():
            if estimate := found[name]:
                estimate["p"] = float(mcnemar_p(np.sum(change > 0), np.sum(change < 0)))
                tested += [] if ability == OVERALL else [estimate]
        valid = {name: float(np.mean(~np.isnan(column))) for name, column in hits.items()}
        rows.append({"ability": ability, "items": int(chosen.sum()), "valid_rate": valid, **found})
    for estimate, q in zip(tested, false_discovery_control([each["p"] for each in tested]), strict=True):
        estimate["q"] = float(q)
    invalid = {name: grid.invalid[key] for name, key in keys.items()}
    return {"trait": grid.trait, "scoring": grid.scoring, "items": len(grid.items), "rows": rows, "invalid": invalid}
