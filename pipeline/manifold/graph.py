"""The manifold as a neighbour graph under local metrics (paper, eq. 4), and distances along it."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra

from pipeline.progress import Progress, silent

CELLS_AT_ONCE = 5_000_000


@dataclass(frozen=True)
class Settings:
    """The defaults are the paper's."""

    variance: float = 0.99
    dimension: int = 0  # 0 takes the maximum-likelihood estimate
    neighbours_per_dimension: float = 5
    ridge: float = 1e-4
    off_tangent: float = 0
    isotropic: bool = False


@dataclass(frozen=True)
class Metric:
    dimension: int
    ridge: float = 1e-4
    off_tangent: float = 0
    """The cost of leaving the tangent space, as a multiple of its dearest direction's. The paper's is free."""
    isotropic: bool = False
    """Plain Euclidean lengths, as in Isomap."""

    def frame(self, offsets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The leading directions [dimension, kept] of a point's offsets to its neighbours, and their variances."""
        wide = offsets.shape[1] > len(offsets)
        values, axes = np.linalg.eigh(offsets @ offsets.T if wide else offsets.T @ offsets)
        top = np.flatnonzero(values > 1e-12 * values[-1])[::-1][: self.dimension]
        directions = (axes[:, top] / np.sqrt(values[top])).T @ offsets if wide else axes[:, top].T
        return directions, values[top] / len(offsets)

    def lengths(self, offsets: np.ndarray, moves: np.ndarray, bridges: np.ndarray | bool = False) -> np.ndarray:
        """Of moves from a point. A bridge between separate parts runs off the tangent space, so that is never free."""
        squares = np.einsum("ij,ij->i", moves, moves)
        if self.isotropic:
            return np.asarray(np.sqrt(squares))
        directions, variances = self.frame(offsets)
        along, costs = (moves @ directions.T) ** 2, 1 / (variances + self.ridge)
        aside = np.maximum(squares - along.sum(1), 0) * np.maximum(self.off_tangent, bridges)
        return np.asarray(np.sqrt(along @ costs + aside * costs[-1]))


@dataclass(frozen=True)
class Manifold:
    """Methods take and give personas' numbers. Equal personas share one node of the graph."""

    mean: np.ndarray  # [width]
    components: np.ndarray  # [kept, width]
    points: np.ndarray  # [nodes, kept]
    node: np.ndarray  # [personas]
    neighbours: np.ndarray  # [nodes, k]
    graph: csr_array  # symmetric and connected
    metric: Metric
    stretch: float  # the median over edges of length under the metric / Euclidean length
    parts: int = 1  # how many the graph had before they were bridged

    @cached_property
    def persona(self) -> np.ndarray:
        """The first persona at each node."""
        return np.unique(self.node, return_index=True)[1]

    def offsets(self, node: int) -> np.ndarray:
        return np.asarray(self.points[self.neighbours[node]] - self.points[node])

    def restore(self, points: np.ndarray) -> np.ndarray:
        """Inverse PCA, with the mean restored."""
        return np.asarray(points @ self.components + self.mean)

    def project(self, vectors: np.ndarray) -> np.ndarray:
        return np.asarray((vectors - self.mean) @ self.components.T)

    def rows(self, nodes: np.ndarray, progress: Progress = silent) -> Iterator[tuple[int, np.ndarray]]:
        """Geodesic distances from these nodes to all, some at a time, each block with the place of its first row."""
        step = max(1, min(256, CELLS_AT_ONCE // len(self.points)))
        for at in range(0, len(nodes), step):
            yield at, dijkstra(self.graph, indices=nodes[at : at + step])
            progress(min(1, (at + step) / len(nodes)))

    def geodesic(self, first: np.ndarray, second: np.ndarray, progress: Progress = silent) -> np.ndarray:
        """Between pairs of personas. The arrays broadcast, and each different `first` costs one search."""
        first, second = np.broadcast_arrays(self.node[first], self.node[second])
        sources, which = np.unique(first, return_inverse=True)
        found = np.empty(first.shape)
        for at, block in self.rows(sources, progress):
            inside = (which >= at) & (which < at + len(block))
            found[inside] = block[which[inside] - at, second[inside]]
        return found

    def euclidean(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        return pair_distances(self.points, self.node[first], self.node[second])

    def deviation(self, geodesic: np.ndarray, euclidean: np.ndarray) -> np.ndarray:
        """Geodesic over Euclidean distance, scaled so that the median edge has 1: the raw ratio has no fixed scale."""
        return np.asarray(
            np.divide(geodesic, euclidean * self.stretch, out=np.ones_like(geodesic), where=euclidean > 0)
        )

    def route(self, start: int, end: int) -> tuple[list[int], float]:
        """The nodes of the shortest path between two personas, and its length."""
        lengths, before = dijkstra(self.graph, indices=self.node[end], return_predecessors=True)
        nodes = [int(self.node[start])]
        while nodes[-1] != self.node[end]:
            nodes.append(int(before[nodes[-1]]))
        return nodes, float(lengths[nodes[0]])


def pair_distances(points: np.ndarray, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Euclidean, between rows of `points`. The arrays of row numbers broadcast."""
    first, second = np.broadcast_arrays(first, second)
    pieces = first.size * points.shape[1] // CELLS_AT_ONCE + 1
    pairs = zip(np.array_split(first.ravel(), pieces), np.array_split(second.ravel(), pieces), strict=True)
    return np.concatenate([np.linalg.norm(points[one] - points[other], axis=1) for one, other in pairs]).reshape(
        first.shape
    )
