"""A metric that is learnt from behaviour: how far apart two personas are predicted to behave, given their vectors."""

import numpy as np
from sklearn.metrics.pairwise import euclidean_distances

PENALTIES = np.logspace(-2.5, 1.5, 9)
WIDTHS = (1, 4, 16)
"""Of the Gaussian kernel, as multiples of the median squared distance. The widest is close to a linear map."""


def learn(points: np.ndarray, known: np.ndarray, distances: np.ndarray, own_weight: float) -> np.ndarray:
    """New coordinates for all of `points`, from the behavioural `distances` among the personas `known`.

    Behavioural distance is a squared Euclidean one, between one-hot choices and unit embeddings, so scaling recovers
    the known personas' behaviour as points. Ridge regression predicts those. A few personas can't teach it every
    direction, so the old coordinates are kept beside the predictions, with `own_weight` times their variance.
    """
    centred = distances - distances.mean(0) - distances.mean(1)[:, None] + distances.mean()
    values, axes = np.linalg.eigh(-centred / 2)
    squares = euclidean_distances(points, points[known], squared=True)
    predicted = _ridge(squares / (np.median(squares[known]) or 1), known, axes * np.sqrt(np.maximum(values, 0)))
    return np.hstack([predicted, points * np.sqrt(own_weight * predicted.var(0).sum() / points.var(0).sum())])


def _ridge(squares: np.ndarray, known: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Kernel ridge regression, with the width and the penalty that give the least leave-one-out error."""
    best = (np.inf, 1, targets)
    for width in WIDTHS:
        values, axes = np.linalg.eigh(np.exp(-squares[known] / width))
        turned = axes.T @ targets
        for penalty in PENALTIES / width:
            inverse = axes / (values + penalty)
            weights = inverse @ turned
            if (error := ((weights / (inverse * axes).sum(1)[:, None]) ** 2).sum()) < best[0]:
                best = (error, width, weights)
    return np.asarray(np.exp(-squares / best[1]) @ best[2])
