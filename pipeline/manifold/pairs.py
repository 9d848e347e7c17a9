"""Draws the pairs of personas that steering is tried on."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from pipeline.errors import TriadError
from pipeline.manifold.graph import Manifold

HIGH, LOW, RANDOM = "high", "low", "random"
SOURCES, TARGETS = 200, 200


@dataclass(frozen=True)
class Spread:
    """A random sample of pairs of different personas, by rising deviation."""

    pairs: np.ndarray  # [pairs, 2]
    deviation: np.ndarray
    far: float  # the 95th percentile of geodesic distance


def spread(manifold: Manifold, seed: int = 0) -> Spread:
    generator = np.random.default_rng(seed)
    first, second = (generator.permutation(manifold.persona)[:count] for count in (SOURCES, TARGETS))
    pairs = np.stack(np.meshgrid(first, second), -1).reshape(-1, 2)
    pairs = pairs[np.unique(np.sort(pairs), axis=0, return_index=True)[1]]
    pairs = pairs[pairs[:, 0] != pairs[:, 1]]
    along = manifold.geodesic(*pairs.T)
    deviation = manifold.deviation(along, manifold.euclidean(*pairs.T))
    order = deviation.argsort(kind="stable")
    return Spread(pairs[order], deviation[order], float(np.quantile(along, 0.95)))


def draw(sample: Spread, counts: Mapping[str, int], seed: int = 0) -> list[tuple[str, int]]:
    """Each pair's group, and its row in the sample. High is the top quarter by deviation, and low the bottom one."""
    generator, rows = np.random.default_rng(seed), np.arange(len(sample.pairs))
    quarters = np.array_split(rows, 4)
    drawn: list[tuple[str, int]] = []
    for group, pool in ((HIGH, quarters[-1]), (LOW, quarters[0]), (RANDOM, rows)):
        pool = np.setdiff1d(pool, [row for _, row in drawn])
        if len(pool) < counts[group]:
            raise TriadError(f"These personas give only {len(pool):,} pairs for the {group} group. Ask for fewer.")
        drawn += [(group, int(row)) for row in generator.choice(pool, counts[group], replace=False)]
    return drawn
