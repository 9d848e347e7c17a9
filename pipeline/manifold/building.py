"""Builds the manifold of some vectors."""

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components
from sklearn.metrics import pairwise_distances_argmin_min

from pipeline.manifold.dimension import MLE_NEIGHBOURS, levina_bickel
from pipeline.manifold.graph import Manifold, Metric, Settings
from pipeline.manifold.space import Space, reduce
from pipeline.manifold.threads import on_every_core
from pipeline.progress import Progress, silent

MAX_NEIGHBOURS = 500


def estimate_dimension(space: Space) -> float:
    return levina_bickel(space.nearest(MLE_NEIGHBOURS)[0])


def build(vectors: np.ndarray, settings: Settings, progress: Progress = silent) -> Manifold:
    return connect(reduce(vectors, settings.variance), settings, progress)


def connect(space: Space, settings: Settings, progress: Progress = silent) -> Manifold:
    """On the union of the neighbour lists, an edge weighs the mean of its lengths under its two ends' metrics."""
    points = space.points
    dimension = min(settings.dimension or max(1, round(estimate_dimension(space))), points.shape[1])
    metric = Metric(dimension, settings.ridge, settings.off_tangent, settings.isotropic)
    _, neighbours = space.nearest(int(np.clip(round(settings.neighbours_per_dimension * dimension), 2, MAX_NEIGHBOURS)))
    near = _joining(np.array([np.indices(neighbours.shape)[0].ravel(), neighbours.ravel()]), len(points))
    parts, bridges = _bridges(points, near)
    edges = near + 2 * bridges
    edges.sort_indices()

    def measure(nodes: np.ndarray) -> np.ndarray:
        found = []
        for node in nodes:
            own = slice(*edges.indptr[node : node + 2])
            moves = points[edges.indices[own]] - points[node]
            lengths = metric.lengths(points[neighbours[node]] - points[node], moves, edges.data[own] > 1)
            found.append([lengths, np.linalg.norm(moves, axis=1)])
        return np.concatenate(found, axis=1)

    blocks = np.array_split(np.arange(len(points)), len(points) // 50 + 1)
    lengths, straight = np.concatenate(on_every_core(measure, blocks, progress), axis=1)
    # A sparse matrix would forget an edge of no length.
    halves = csr_array((np.maximum(lengths, 1e-9 * lengths.mean()) / 2, edges.indices, edges.indptr), edges.shape)
    graph = (halves + halves.T).tocsr()
    graph.sort_indices()
    stretch = float(np.median(graph.data / straight))
    return Manifold(space.mean, space.components, points, space.node, neighbours, graph, metric, stretch, parts)


def _joining(pairs: np.ndarray, nodes: int) -> csr_array:
    """Ones between `pairs` [2, edges], both ways."""
    ends = np.hstack([pairs, pairs[::-1]]).astype(np.int32)
    return csr_array((np.ones(ends.shape[1]), tuple(ends)), (nodes, nodes)).sign()


def _bridges(points: np.ndarray, near: csr_array) -> tuple[int, csr_array]:
    """The number of separate parts, and edges that make them one. Each joins a part to the point nearest to it."""
    bridges = csr_array(near.shape)
    parts, part_of = connected_components(near)
    while part_of.any():
        ends = []
        for part in range(part_of.max() + 1):
            inside, outside = np.flatnonzero(part_of == part), np.flatnonzero(part_of != part)
            targets, gaps = pairwise_distances_argmin_min(points[inside], points[outside])
            ends.append((inside[gaps.argmin()], outside[targets[gaps.argmin()]]))
        bridges = (bridges + _joining(np.array(ends).T, len(points))).sign()
        _, part_of = connected_components(near + bridges)
    return parts, bridges
