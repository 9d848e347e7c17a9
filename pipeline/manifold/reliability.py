"""How steadily a layer tells personas apart from probe to probe. It needs no labels, and adds up over shards."""

import numpy as np

POOLINGS = ("last", "mean")


def sums_of_squares(shifts: np.ndarray) -> np.ndarray:
    """For [personas, probes, ..., width], a two-way analysis of variance: [2, ...], between personas and residual.

    The residual is divided by its further degrees of freedom, so that the two compare as mean squares do.
    """
    probes, by_probe = shifts.shape[1], shifts.mean(0)
    sums = np.zeros((2, *shifts.shape[2:-1]))
    for own in shifts:
        centred = own - by_probe
        sums[0] += probes * (centred.mean(0) ** 2).sum(-1)
        sums[1] += ((centred - centred.mean(0)) ** 2).sum((0, -1)) / (probes - 1) if probes > 1 else np.nan
    return sums


def reliability(sums: np.ndarray) -> np.ndarray:
    """Cronbach's alpha of a persona vector, with the probes as items. NaN with one probe, or one persona."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.asarray(1 - sums[1] / sums[0])
