"""Persona vectors reduced by PCA, with duplicates merged and each point's nearest neighbours."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse.csgraph import connected_components
from sklearn.decomposition import PCA
from sklearn.neighbors import NearestNeighbors

from pipeline.errors import TriadError
from pipeline.manifold.arrays import MIN_PERSONAS, check_finite, check_size

SAME = 1e-5
"""Points nearer than this share of their spread are one point: they differ by rounding alone."""


@dataclass(frozen=True)
class Space:
    mean: np.ndarray  # [width]
    components: np.ndarray  # [kept, width]
    spectrum: np.ndarray  # each component's share of the variance, kept or not
    points: np.ndarray  # [distinct personas, kept]
    node: np.ndarray  # [personas]: its row in `points`

    def nearest(self, count: int) -> tuple[np.ndarray, np.ndarray]:
        """The distances to each point's neighbours, rising, and their numbers."""
        distances, numbers = (
            NearestNeighbors(n_neighbors=min(count, len(self.points) - 1)).fit(self.points).kneighbors()
        )
        return distances, numbers


def reduce(vectors: np.ndarray, variance: float = 0.99) -> Space:
    """Keeps the fewest principal components that hold this share of the variance."""
    check_size(*vectors.shape)
    check_finite(vectors, "The vectors")
    _require_enough(len(vectors) if np.ptp(vectors, axis=0).any() else 1, len(vectors))
    mean = vectors.mean(0, dtype=np.float64)
    centred = vectors - mean
    pca = PCA(svd_solver="covariance_eigh" if len(vectors) > vectors.shape[1] else "full").fit(centred)
    spectrum = pca.explained_variance_ratio_
    components = pca.components_[: np.searchsorted(spectrum.cumsum(), variance - 1e-9) + 1].copy()
    points = centred @ components.T
    del centred
    distinct, copies = np.unique(points, axis=0, return_inverse=True)
    radius = SAME * np.sqrt(pca.explained_variance_.sum())
    _, merged = connected_components(NearestNeighbors(radius=radius).fit(distinct).radius_neighbors_graph())
    _, first, group = np.unique(merged[copies], return_index=True, return_inverse=True)
    _require_enough(len(first), len(vectors))
    return Space(mean, components, spectrum, points[np.sort(first)], np.argsort(np.argsort(first))[group])


def _require_enough(distinct: int, personas: int) -> None:
    if distinct < MIN_PERSONAS:
        found = f"{personas:,}" + (f", with only {distinct} different among them" if distinct < personas else "")
        raise TriadError(f"Geometry needs at least {MIN_PERSONAS} different personas, and got {found}.")
