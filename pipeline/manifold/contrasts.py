"""Whether persona types differ in curvature, once density and the length of their profiles are held equal."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np

BINS = 5
PERMUTATIONS = 1999
FEWEST, MOST_TYPES = 5, 6


@dataclass(frozen=True)
class Difference:
    value: float
    p: float
    personas: int


@dataclass(frozen=True)
class Contrast:
    """The first type's curvature less the second's. None where the two share too little ground to be compared."""

    first: str
    second: str
    raw: Difference | None
    density: Difference | None
    density_and_length: Difference | None


def density_bins(radii: np.ndarray) -> np.ndarray:
    """Fifths by the distance to the k-th neighbour: 0 is the densest."""
    return np.searchsorted(np.quantile(radii, np.arange(1, BINS) / BINS), radii)


def compare_types(
    curvature: np.ndarray, types: np.ndarray, bins: np.ndarray, lengths: np.ndarray, seed: int = 0
) -> list[Contrast]:
    """Each pair of the commonest types. Length is controlled only over the range of lengths that both types have."""
    names, counts = np.unique(types, return_counts=True)
    names = names[counts >= FEWEST][np.argsort(-counts[counts >= FEWEST], kind="stable")][:MOST_TYPES]
    constant, by_bin = np.ones((len(types), 1)), np.eye(BINS)[bins]
    found = []
    for first, second in combinations(names, 2):
        one, other = types == first, types == second
        shortest, longest = max(lengths[one].min(), lengths[other].min()), min(lengths[one].max(), lengths[other].max())
        shared = (one | other) & (lengths >= shortest) & (lengths <= longest)
        controls = ((one | other, constant), (one | other, by_bin), (shared, np.c_[by_bin, np.log1p(lengths)]))
        differences = (_difference(curvature[keep], one[keep], held[keep], seed) for keep, held in controls)
        found.append(Contrast(str(first), str(second), *differences))
    return found


def _difference(values: np.ndarray, first: np.ndarray, held: np.ndarray, seed: int) -> Difference | None:
    """The type's coefficient beside the covariates `held`, tested by permuting residuals (Freedman and Lane, 1983)."""
    if min(first.sum(), (~first).sum()) < FEWEST:
        return None
    basis = np.linalg.pinv(held)
    residuals, contrast = (each - held @ (basis @ each) for each in (values, first.astype(float)))
    if contrast @ contrast < 1:  # the covariates all but give the type away
        return None
    generator, observed = np.random.default_rng(seed), contrast @ residuals
    as_large = sum(
        abs(contrast @ generator.permutation(residuals)) >= abs(observed) - 1e-12 for _ in range(PERMUTATIONS)
    )
    return Difference(float(observed / (contrast @ contrast)), float((1 + as_large) / (1 + PERMUTATIONS)), len(values))
