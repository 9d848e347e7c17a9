"""Mines triplets from behaviour: an anchor, a persona near it, and one far from it."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from pipeline.manifold.behaviour import Behaviour
from pipeline.progress import Progress, part, silent

LOWER_MARGINS = (3, 2.5, 2, 1.75, 1.5, 1.25, 1)
ANCHORS_AT_ONCE = 256


@dataclass(frozen=True)
class Rule:
    """The defaults are the paper's."""

    count: int = 10_000
    nearest: float = 0.05
    farthest: float = 0.2
    margin: float = 3
    enough: int = 0
    """If fewer than this many meet the margin, the largest lower one that gives so many is taken. 0 never lowers it."""
    seed: int = 0


@dataclass(frozen=True)
class Mined:
    triplets: np.ndarray  # [triplets, 3]: anchor, positive, negative
    distances: np.ndarray  # [triplets, 2]: from the anchor to the other two
    margin: float  # the one that was used
    existing: dict[float, int]  # how many triplets there are in all, at each margin

    def describe(self) -> dict[str, object]:
        counts = {"triplets": len(self.triplets), "anchors": len(np.unique(self.triplets[:, 0]))}
        return counts | {"margin": self.margin, "existing": [list(each) for each in self.existing.items()]}


def mine(behaviour: Behaviour, rule: Rule, progress: Progress = silent) -> dict[str, Mined]:
    """For each kind of label. Every candidate is searched, and the anchors share the count evenly."""
    margins = np.array([rule.margin, *(each for each in LOWER_MARGINS if each < rule.margin)])
    counts = {labels: np.zeros((len(behaviour), len(margins)), dtype=np.int64) for labels in behaviour.labels}
    for labels, anchor, row, positives, negatives in _candidates(behaviour, rule, part(progress, 0, 0.5)):
        counts[labels][anchor] = _negatives_for(row[positives], row[negatives], margins[:, None]).sum(1)

    generator, used, quotas = np.random.default_rng(rule.seed), {}, {}
    for labels, found in counts.items():
        used[labels] = int(np.argmax(found.sum(0) >= min(rule.enough, found[:, -1].sum())))
        quotas[labels] = _even_shares(found[:, used[labels]], rule.count, generator)
    drawn: dict[str, list[np.ndarray]] = {labels: [np.zeros((0, 5))] for labels in counts}
    for labels, anchor, row, positives, negatives in _candidates(behaviour, rule, part(progress, 0.5, 1)):
        if quota := quotas[labels][anchor]:
            ends = _negatives_for(row[positives], row[negatives], margins[used[labels]]).cumsum()
            picks = generator.choice(ends[-1], quota, replace=False)
            which = ends.searchsorted(picks, "right")
            near, far = positives[which], negatives[picks - ends[which]]  # counted back from the farthest
            drawn[labels].append(np.column_stack([np.full(quota, anchor), near, far, row[near], row[far]]))
    mined = {}
    for labels, pieces in drawn.items():
        rows = generator.permutation(np.concatenate(pieces))
        existing = dict(zip(margins.tolist(), counts[labels].sum(0).tolist(), strict=True))
        mined[labels] = Mined(rows[:, :3].astype(np.int64), rows[:, 3:], float(margins[used[labels]]), existing)
    return mined


def _candidates(
    behaviour: Behaviour, rule: Rule, progress: Progress
) -> Iterator[tuple[str, int, np.ndarray, np.ndarray, np.ndarray]]:
    """The kind of label, an anchor, its distances, and its nearest and farthest personas, both by rising distance."""
    count = len(behaviour)
    nearest, farthest = (max(1, round(share * (count - 1))) for share in (rule.nearest, rule.farthest))
    for first in range(0, count, ANCHORS_AT_ONCE):
        by_labels = behaviour.distances(slice(first, first + ANCHORS_AT_ONCE))
        for anchor in range(first, min(count, first + ANCHORS_AT_ONCE)):
            # Choices tie often. A shuffle of the anchor's own keeps ties from always going to the same personas.
            others = np.random.default_rng([rule.seed, anchor]).permutation(np.delete(np.arange(count), anchor))
            for labels, rows in by_labels.items():
                row = rows[anchor - first]
                order = others[row[others].argsort(kind="stable")]
                yield labels, anchor, row, order[:nearest], order[-farthest:]
        progress(anchor / count)


def _negatives_for(near: np.ndarray, far: np.ndarray, margin: np.ndarray) -> np.ndarray:
    """For each positive, how many negatives are at least `margin` times as far, and strictly farther."""
    return np.asarray(len(far) - far.searchsorted(np.maximum(margin * near - 1e-9, near + 1e-9)))


def _even_shares(available: np.ndarray, total: int, generator: np.random.Generator) -> np.ndarray:
    shares = np.zeros_like(available)
    while (left := total - shares.sum()) and len(having := np.flatnonzero(shares < available)):
        if left < len(having):
            having = generator.choice(having, left, replace=False)
        shares[having] = np.minimum(available[having], shares[having] + left // len(having))
    return shares
