"""Triplet consistency: how often a distance puts the positive nearer to the anchor than the negative."""

from collections.abc import Mapping
from dataclasses import asdict, replace
from typing import Any

import numpy as np

from pipeline.bootstrap import bootstrap
from pipeline.manifold.building import build
from pipeline.manifold.graph import Manifold, Settings, pair_distances
from pipeline.progress import Progress, part, silent

Json = dict[str, Any]


def paper_distances(
    vectors: np.ndarray, manifold: Manifold, settings: Settings, triplets: np.ndarray, progress: Progress = silent
) -> dict[str, np.ndarray]:
    """[triplets, 2] under each of the paper's four distances. All come after PCA, and both graphs share edges."""
    anchors, others = triplets[:, :1], triplets[:, 1:]
    plain = build(vectors, replace(settings, isotropic=True))
    whitened = (points := manifold.points[manifold.node]) / points.std(0)
    return {
        "euclidean": manifold.euclidean(anchors, others),
        "mahalanobis": pair_distances(whitened, anchors, others),
        "isomap": plain.geodesic(anchors, others, part(progress, 0, 0.5)),
        "geodesic": manifold.geodesic(anchors, others, part(progress, 0.5, 1)),
    }


def consistent(distances: np.ndarray) -> np.ndarray:
    """A tie is wrong, also where rounding alone parts the two."""
    return np.asarray(distances[:, 0] < distances[:, 1] * (1 - 1e-12))


def rates(anchors: np.ndarray, hits: Mapping[str, np.ndarray], seed: int = 0) -> list[Json]:
    """Each distance's TCR, and its gain over the first one's. Intervals resample anchors, not triplets."""
    if not len(anchors):
        return []
    which = np.unique(anchors, return_inverse=True)[1]
    per_anchor = np.column_stack([np.bincount(which), *(np.bincount(which, each) for each in hits.values())])

    def statistic(patterns: np.ndarray, weights: np.ndarray) -> np.ndarray:
        sums = weights @ patterns
        shares = sums[:, 1:] / sums[:, :1]
        return np.hstack([shares, shares - shares[:, :1]])

    found = [each and asdict(each) for each in bootstrap(per_anchor, statistic, seed)]
    return [
        {"distance": name, "tcr": found[at], "gain": found[len(hits) + at] if at else None}
        for at, name in enumerate(hits)
    ]


def by_quartile(
    manifold: Manifold, anchors: np.ndarray, distances: Mapping[str, np.ndarray], seed: int = 0
) -> list[Json]:
    """Euclidean against geodesic, within quarters of the triplets by the mean deviation of their two pairs."""
    deviation = manifold.deviation(distances["geodesic"], distances["euclidean"]).mean(1)
    return [
        {
            "from": float(deviation[rows].min()),
            "to": float(deviation[rows].max()),
            "triplets": len(rows),
            "rates": rates(
                anchors[rows], {name: consistent(distances[name][rows]) for name in ("euclidean", "geodesic")}, seed
            ),
        }
        for rows in np.array_split(deviation.argsort(kind="stable"), 4)
        if len(rows)
    ]
