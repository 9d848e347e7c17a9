"""The tuned distance: a pooling, a layer and a metric, chosen on validation personas and scored on the others."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import Any

import numpy as np

from pipeline.errors import TriadError
from pipeline.manifold.behaviour import Behaviour
from pipeline.manifold.building import connect, estimate_dimension
from pipeline.manifold.graph import Settings, pair_distances
from pipeline.manifold.learning import learn
from pipeline.manifold.space import reduce
from pipeline.manifold.tcr import consistent, rates
from pipeline.manifold.triplets import Rule, mine
from pipeline.progress import Progress, part, silent

FOLDS, REPEATS = 5, 2
FEWEST, MOST_VALIDATION = 20, 2000
EUCLIDEAN, GEODESIC = "Euclidean", "geodesic, k = 5 × dimension"

Json = dict[str, Any]
Reading = tuple[str, int]
"""A pooling and a layer."""
Distance = Callable[[np.ndarray, np.ndarray], np.ndarray]
Fit = Callable[[np.ndarray], Distance]
"""Gives a distance between any personas, having seen the behaviour of those named and of no others."""
Fold = tuple[np.ndarray, np.ndarray]
"""Personas to learn from, and triplets among the other validation personas."""


def metrics(vectors: np.ndarray, behaviour: Behaviour) -> Iterator[tuple[str, Fit]]:
    """The candidates, simplest first. The graphs are built on all the vectors, which hold no behaviour."""
    space = reduce(vectors)
    points = space.points[space.node]
    restored, damped = points @ space.components + space.mean, points / np.sqrt(_lengths(points))
    for name, coordinates in {
        EUCLIDEAN: points,
        "cosine": restored / _lengths(restored),
        "damped": damped,
        "half-whitened": points / np.sqrt(points.std(0)),
        "Mahalanobis": points / points.std(0),
    }.items():
        yield name, partial(_ignoring, partial(pair_distances, coordinates))
    base = Settings(dimension=max(1, round(estimate_dimension(space))))
    for name, changes in (
        ("Isomap", {"isotropic": True}),
        ("geodesic", {}),
        ("geodesic with off-tangent cost", {"off_tangent": 1}),
    ):
        for multiple in (1, 3, 5, 10):
            manifold = connect(space, replace(base, neighbours_per_dimension=multiple, **changes))
            yield f"{name}, k = {multiple} × dimension", partial(_ignoring, manifold.geodesic)

    @cache
    def seen(known: bytes) -> np.ndarray:
        return behaviour.of(np.frombuffer(known, dtype=np.int64)).distances()[behaviour.labels[-1]]

    def learnt(own_weight: float, known: np.ndarray) -> Distance:
        return partial(pair_distances, learn(damped, known, seen(known.tobytes()), own_weight))

    yield "learnt", partial(learnt, 0)
    yield "learnt and damped", partial(learnt, 0.5)


def _lengths(points: np.ndarray) -> np.ndarray:
    return np.asarray(np.maximum(np.linalg.norm(points, axis=1, keepdims=True), 1e-300))


def _ignoring(distance: Distance, known: np.ndarray) -> Distance:
    return distance


def _hits(distance: Distance, triplets: np.ndarray) -> np.ndarray:
    return consistent(distance(triplets[:, :1], triplets[:, 1:]))


def folds(behaviour: Behaviour, validation: np.ndarray, rule: Rule) -> list[Fold]:
    """A fold is small, so its triplets keep no margin: with one, there would be too few to choose by."""
    generator, found = np.random.default_rng(rule.seed), []
    for _ in range(REPEATS):
        for inside in np.array_split(generator.permutation(validation), FOLDS):
            mined = mine(behaviour.of(inside), replace(rule, margin=1, count=5000))[behaviour.labels[-1]]
            found.append((np.setdiff1d(validation, inside), inside[mined.triplets]))
    if not (found := [fold for fold in found if len(fold[1])]):
        raise TriadError("The validation personas all behave alike, so nothing can be chosen on them.")
    return found


def cross_validated(fit: Fit, splits: Sequence[Fold]) -> float:
    return float(np.concatenate([_hits(fit(known), triplets) for known, triplets in splits]).mean())


def tune(
    readings: Mapping[Reading, Callable[[], np.ndarray]],
    baseline: Reading,
    behaviour: Behaviour,
    is_validation: np.ndarray,
    rule: Rule,
    progress: Progress = silent,
) -> Json:
    """First the pooling and layer, under Euclidean distance, and then the metric there. So the gain has two parts."""
    validation, held_out = np.flatnonzero(is_validation)[:MOST_VALIDATION], np.flatnonzero(~is_validation)
    if min(len(validation), len(held_out)) < FEWEST:
        raise TriadError(
            f"Tuning needs {FEWEST} validation personas and {FEWEST} others, "
            f"and has {len(validation)} and {len(held_out)}."
        )
    splits = folds(behaviour, validation, rule)

    def euclidean(reading: Reading) -> Fit:
        return next(metrics(readings[reading](), behaviour))[1]

    by_reading = {}
    for at, each in enumerate(readings):
        by_reading[each] = cross_validated(euclidean(each), splits)
        progress(0.3 * at / len(readings))
    reading = max(by_reading, key=by_reading.__getitem__)
    by_metric: dict[str, float] = {}
    fits: dict[str, Fit] = {}
    for name, fit in metrics(readings[reading](), behaviour):
        by_metric[name] = cross_validated(fit, splits)
        metric = max(by_metric, key=by_metric.__getitem__)
        fits = {each: kept for each, kept in (fits | {name: fit}).items() if each in (EUCLIDEAN, GEODESIC, metric)}
        progress(0.3 + 0.4 * (1 - 0.9 ** len(by_metric)))

    chosen = {
        "baseline": euclidean(baseline),
        "euclidean": fits[EUCLIDEAN],
        "tuned": fits[metric],
        "geodesic": fits[GEODESIC],
    }
    distances, tables = {name: fit(validation) for name, fit in chosen.items()}, []
    for labels, mined in mine(behaviour.of(held_out), rule, part(progress, 0.7, 0.9)).items():
        triplets = held_out[mined.triplets]
        hits = {name: _hits(distance, triplets) for name, distance in distances.items()}
        parts = {"reading": ("baseline", "euclidean"), "metric": ("euclidean", "tuned", "geodesic")}
        scored = {
            what: rates(triplets[:, 0], {name: hits[name] for name in names}, rule.seed)
            for what, names in parts.items()
        }
        tables.append({"labels": labels, **mined.describe(), **scored})
    return {
        "validation": len(validation),
        "held_out": len(held_out),
        "baseline": dict(zip(("pooling", "layer"), baseline, strict=True)),
        "chosen": {"pooling": reading[0], "layer": reading[1], "metric": metric},
        "readings": [
            {"pooling": pooling, "layer": layer, "tcr": score} for (pooling, layer), score in by_reading.items()
        ],
        "metrics": [{"metric": name, "tcr": score} for name, score in by_metric.items()],
        "tables": tables,
    }
