"""Scores of what a model says along a path."""

import numpy as np


def consistency(embeddings: np.ndarray) -> float | None:
    """IC at one point: the mean cosine between its replies, given as unit vectors. One reply has none."""
    pairs = np.triu_indices(len(embeddings), 1)
    return float((embeddings @ embeddings.T)[pairs].mean()) if len(embeddings) > 1 else None


def smoothness(traits: np.ndarray) -> float | None:
    """TS: the share of steps that move a trait the way the two ends do. `traits` is [points with the ends, traits]."""
    return _agreeing(np.diff(traits, axis=0), traits)


def monotonicity(traits: np.ndarray) -> float | None:
    """The share of all pairs of points, near or far, that a trait orders the way the two ends do."""
    earlier, later = np.triu_indices(len(traits), 1)
    return _agreeing(traits[later] - traits[earlier], traits)


def _agreeing(changes: np.ndarray, traits: np.ndarray) -> float | None:
    """No change counts as a wrong one. A trait on which the ends are equal has no way, and is left out."""
    way = np.sign(traits[-1] - traits[0])
    return float((np.sign(changes) == way)[:, way != 0].mean()) if way.any() else None
