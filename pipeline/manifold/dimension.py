"""Two estimates of intrinsic dimension."""

import numpy as np

from pipeline.manifold.threads import on_every_core

MLE_NEIGHBOURS = 20
SPECTRA = 300
NEGLIGIBLE = 0.02
"""Of the leading variance. Without noise, the bend of a surface would otherwise count as one more direction."""


def levina_bickel(distances: np.ndarray) -> float:
    """The maximum-likelihood estimate (Levina and Bickel, 2004), from each point's sorted neighbour distances.

    For k neighbours it is (k - 2) / sum of log(T_k / T_j). It is averaged over points, then over k from 10 to 20.
    """
    logs = np.log(distances[:, :MLE_NEIGHBOURS])
    counts = np.arange(1, logs.shape[1] + 1)
    sums = (counts * logs - logs.cumsum(1))[:, min(10, logs.shape[1]) - 1 :]
    # On a grid, or a simplex, a point's neighbours can all be equally far. No estimate is above the number of points.
    return float(np.minimum((counts[-sums.shape[1] :] - 2) / np.maximum(sums, 1e-12), len(logs)).mean())


def local_spectra(vectors: np.ndarray, neighbours: np.ndarray) -> np.ndarray:
    """The covariance eigenvalues, falling, of evenly spaced neighbourhoods: [neighbourhoods, rank]."""

    def spectrum(around: np.ndarray) -> np.ndarray:
        local = vectors[around].astype(np.float64)
        values = np.linalg.svd(local - local.mean(0), compute_uv=False)
        return np.square(values[: len(around) - 1]) / (len(around) - 1)

    return np.array(on_every_core(spectrum, list(neighbours[:: max(1, len(neighbours) // SPECTRA)])))


def marchenko_pastur(spectra: np.ndarray, samples: int, width: int) -> float:
    """The median number of local eigenvalues above the largest that noise alone would give.

    That is s (1 + sqrt(r))^2, where r is the ratio of the matrix's sides. The level s is read off the median
    eigenvalue, which under the law is near s (1 - r / 3), so most of the directions must be noise.
    """
    ratio = spectra.shape[1] / max(samples - 1, width)
    edge = np.median(spectra, axis=1, keepdims=True) / (1 - ratio / 3) * (1 + np.sqrt(ratio)) ** 2
    signals = (spectra > edge).sum(1)
    # Where no direction stands out, the points fill all the directions that there are.
    signals[signals == 0] = spectra.shape[1]
    return float(np.median(np.minimum(signals, (spectra > NEGLIGIBLE * spectra[:, :1]).sum(1))))
