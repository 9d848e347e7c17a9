"""Finds the features that fire on one pole of contrast pairs more than on the other (triad paper, eqs. 4 and 5)."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse, stats

PAPER_PAIRS = 500


@dataclass(frozen=True)
class Thresholds:
    min_difference: float = 0.16  # the paper's 80 of 500 pairs
    min_rate: float = 0.2
    max_q: float = 0.05  # applies below the paper's 500 pairs, where the share alone lets noise through


@dataclass(frozen=True)
class Contrast:
    layer: int
    index: int
    high: int  # high-pole texts where the feature fires
    low: int
    p: float
    q: float
    facets: dict[str, tuple[int, int, int]]  # high, low and pairs
    named: bool = False  # asked for, and so listed whether or not it passes
    passes: bool = True


def mcnemar_p(only_high: np.ndarray, only_low: np.ndarray) -> np.ndarray:
    """Exact two-sided McNemar test: under no difference, a discordant pair falls either way with chance 1/2."""
    return np.asarray(2 * stats.binom.cdf(np.minimum(only_high, only_low), only_high + only_low, 0.5)).clip(max=1)


def find_candidates(
    pooled: Mapping[int, sparse.csr_array],
    facets: Sequence[str],
    thresholds: Thresholds,
    named: Sequence[tuple[int, int]] = (),
) -> list[Contrast]:
    """The `named` features (layer, index) in their order, then those that pass, the largest difference first.

    `pooled[layer]` has the high text of pair i in row 2i and its low text in row 2i + 1; `facets[i]` is its facet.
    q is Benjamini-Hochberg over the features of all layers that fire on any text.
    """
    pairs = len(facets)
    fires = sparse.hstack([matrix > 0 for matrix in pooled.values()], format="csr", dtype=np.int32)
    layers = np.concatenate([np.full(matrix.shape[1], layer) for layer, matrix in pooled.items()])
    indices = np.concatenate([np.arange(matrix.shape[1]) for matrix in pooled.values()])
    on_high, on_low = fires[0::2], fires[1::2]
    high, low, both = on_high.sum(0), on_low.sum(0), on_high.multiply(on_low).sum(0)

    tested = high + low > 0
    p, q = np.ones(len(high)), np.ones(len(high))
    if tested.any():
        p[tested] = mcnemar_p((high - both)[tested], (low - both)[tested])
        q[tested] = stats.false_discovery_control(p[tested])

    difference = np.abs(high - low)
    passes = (difference > 0) & (difference / pairs >= thresholds.min_difference)
    passes &= np.maximum(high, low) / pairs >= thresholds.min_rate
    if pairs < PAPER_PAIRS:
        passes &= q <= thresholds.max_q
    first = [np.flatnonzero((layers == layer) & (indices == index)).item() for layer, index in dict.fromkeys(named)]
    kept = np.setdiff1d(np.flatnonzero(passes), first).astype(int)
    kept = np.array([*first, *kept[np.lexsort((p[kept], -difference[kept]))]], dtype=int)

    names, facet_of = np.unique(facets, return_inverse=True)
    members = (facet_of == np.arange(len(names))[:, None]).astype(np.int32)  # [facets, pairs]
    facet_high, facet_low = members @ on_high[:, kept], members @ on_low[:, kept]
    return [
        Contrast(
            layer=int(layers[feature]),
            index=int(indices[feature]),
            high=int(high[feature]),
            low=int(low[feature]),
            p=float(p[feature]),
            q=float(q[feature]),
            facets={
                str(name): (int(facet_high[row, column]), int(facet_low[row, column]), int(members[row].sum()))
                for row, name in enumerate(names)
            },
            named=column < len(first),
            passes=bool(passes[feature]),
        )
        for column, feature in enumerate(kept)
    ]
