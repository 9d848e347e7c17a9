"""A metric that is learnt from behaviour: how far apart two personas are expected to behave, given their vectors."""

from dataclasses import dataclass

import numpy as np
from sklearn.metrics.pairwise import euclidean_distances

from pipeline.manifold.graph import pair_distances

PENALTIES = np.logspace(-2.5, 1.5, 9)
WIDTHS = (1, 4, 16)
"""Of the Gaussian kernel, as multiples of the median squared distance. The widest is close to a linear map."""


@dataclass(frozen=True)
class Learnt:
    predicted: np.ndarray  # [personas, dimensions]: the behaviour that each is expected to show
    uncertainty: np.ndarray  # [personas]: the expected squared error of that

    def __call__(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        squares = (
            pair_distances(self.predicted, first, second) ** 2 + self.uncertainty[first] + self.uncertainty[second]
        )
        return np.asarray(np.sqrt(squares) * (first != second))


def learn(points: np.ndarray, known: np.ndarray, distances: np.ndarray) -> Learnt:
    """From the behavioural `distances` among the personas `known`, for all of `points`.

    Behavioural distance is a squared Euclidean one, between one-hot choices and unit embeddings. So its expected value
    is the squared distance between two predictions, plus the expected squared error of each. Kernel ridge regression
    gives both, with its width and penalty chosen by leave-one-out error.
    """
    centred = distances - distances.mean(0) - distances.mean(1)[:, None] + distances.mean()
    values, axes = np.linalg.eigh(-centred / 2)
    squares = euclidean_distances(points, points[known], squared=True)
    squares /= np.median(squares[known]) or 1
    predicted, errors = _ridge(squares, known, axes * np.sqrt(np.maximum(values, 0)))
    uncertainty, _ = _ridge(squares, known, errors[:, None])
    return Learnt(predicted, np.maximum(uncertainty[:, 0], 0))


def _ridge(squares: np.ndarray, known: np.ndarray, targets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Predictions for every persona, and the known ones' squared errors when each is left out."""
    mean, fits = targets.mean(0), []
    for width in WIDTHS:
        values, axes = np.linalg.eigh(np.exp(-squares[known] / width))
        turned = axes.T @ (targets - mean)
        for penalty in PENALTIES / width:
            inverse = axes / (values + penalty)
            weights = inverse @ turned
            fits.append((((weights / (inverse * axes).sum(1)[:, None]) ** 2).sum(1), width, weights))
            fits = [min(fits, key=lambda fit: fit[0].sum())]
    errors, width, weights = fits[0]
    return mean + np.exp(-squares / width) @ weights, errors
