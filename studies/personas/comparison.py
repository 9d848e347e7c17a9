"""Compares steering methods over pairs of personas."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict

import numpy as np

from pipeline.bootstrap import bootstrap
from studies.personas.planning import GEODESIC
from workers.stages import Json

MEASURES = ("ic", "repetition", "ts", "ma", "monotonicity")


def by_method(paths: Sequence[Json], measures: Sequence[str], seed: int) -> Iterator[Json]:
    """For each group and method: the mean of each measure, and its paired difference from the geodesic's.

    Intervals resample pairs. A path has `pair`, `group`, `method`, and a number or None for each measure.
    """
    values = {
        (tuple(each["pair"]), each["method"]): np.array([each[name] for name in measures], dtype=float)
        for each in paths
    }
    for group, method in dict.fromkeys((each["group"], each["method"]) for each in paths):
        pairs = [tuple(each["pair"]) for each in paths if (each["group"], each["method"]) == (group, method)]
        own = np.array([values[pair, method] for pair in pairs])
        geodesic = np.array([values.get((pair, GEODESIC), np.full(len(measures), np.nan)) for pair in pairs])
        estimates = bootstrap(np.hstack([own, own - geodesic]), _means, seed)
        found = [each and asdict(each.resting_on(len(pairs))) for each in estimates]
        changes = {
            f"{name}_change": each if method != GEODESIC else None
            for name, each in zip(measures, found[len(measures) :], strict=True)
        }
        yield {
            "group": group,
            "method": method,
            "pairs": len(pairs),
            **dict(zip(measures, found, strict=False)),
            **changes,
        }


def _means(rows: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return np.asarray(weights @ np.nan_to_num(rows) / (weights @ np.isfinite(rows)))
