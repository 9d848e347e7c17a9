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
        return values[: len(around) - 1] ** 2 / (len(around) - 1)

    return np.array(on_every_core(spectrum, list(neighbours[:: max(1, len(neighbours) // SPECTRA)])))


def marchenko_pastur(spectra: np.ndarray, samples: int, width: int) -> float:
    """The median number of local eigenvalues that stand above the bulk which noise alone would give.

    Noise of variance s fills a band of width 4 s sqrt(ratio), where the ratio is that of the matrix's sides. Leading
    eigenvalues are set aside until the rest fit the band that their own mean implies (Veraart and others, 2016).
    """
    rank = spectra.shape[1]
    left = np.arange(rank, 0, -1)
    means = spectra[:, ::-1].cumsum(1)[:, ::-1] / left
    ratio = left / (max(samples - 1, width) - np.arange(rank))
    signals = (spectra - spectra[:, -1:] <= 4 * np.sqrt(ratio) * means).argmax(1)
    # Where no direction stands out, the points fill all the directions that there are.
    signals[signals == 0] = rank
    return float(np.median(np.minimum(signals, (spectra > NEGLIGIBLE * spectra[:, :1]).sum(1))))
