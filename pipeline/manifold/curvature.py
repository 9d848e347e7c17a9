"""Exact Ollivier-Ricci curvature, with uniform measures on neighbours and geodesic cost."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from joblib import Parallel, delayed
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra

from pipeline.manifold.transport import edge_curvatures
from pipeline.progress import Progress, part, silent

TABLE_CELLS = 100_000_000
"""Distances held at once: 800 MB, which is all of them up to 10,000 nodes."""
EDGES_PER_TASK, SEARCHES_PER_TASK = 500, 100
WORTH_PROCESSES = 300_000
"""Edges times their mean neighbourhood. Below it, starting processes takes longer than the work."""


@dataclass(frozen=True)
class Curvature:
    edges: np.ndarray  # [measured, 2]
    of_edges: np.ndarray
    of_nodes: np.ndarray  # the mean of a node's edges, or NaN outside the sample


def ollivier_ricci(
    graph: csr_array, sample: np.ndarray | None = None, measures: np.ndarray | None = None, progress: Progress = silent
) -> Curvature:
    """Of every edge of a connected, symmetric graph, or of every edge at the nodes `sample`.

    A node's measure lies on its neighbours in the graph. With `measures`, [nodes, k], it lies on those instead: another
    definition, and a quicker one, since all masses are equal.
    """
    count = graph.shape[0]
    sampled = np.isin(np.arange(count), np.arange(count) if sample is None else sample)
    starts, nodes = (
        (graph.indptr, graph.indices)
        if measures is None
        else (np.arange(count + 1) * measures.shape[1], measures.ravel())
    )
    nodes = nodes.astype(np.int64)
    edges = np.column_stack(graph.nonzero())
    # Each edge once, from an end that is in the sample.
    edges = edges[sampled[edges[:, 0]] & ((edges[:, 0] < edges[:, 1]) | ~sampled[edges[:, 1]])]
    values = np.empty(len(edges))
    cores = -1 if len(edges) * len(nodes) / count > WORTH_PROCESSES else 1
    with Parallel(cores, return_as="generator") as parallel:
        for block, sources in _blocks(edges, starts, nodes):
            report = part(progress, block.start / len(edges), block.stop / len(edges))
            rows, row_of = np.empty((len(sources), count)), np.zeros(count, dtype=np.int64)
            row_of[sources] = np.arange(len(sources))
            searching = 0.05 if sample is None else 0.9
            cuts = range(0, len(sources), SEARCHES_PER_TASK)
            searches = (delayed(dijkstra)(graph, indices=sources[at : at + SEARCHES_PER_TASK]) for at in cuts)
            for found, at in zip(parallel(searches), cuts, strict=True):
                rows[at : at + len(found)] = found
                report(searching * at / len(sources))
            cuts = range(0, len(edges[block]), EDGES_PER_TASK)
            solves = (
                delayed(edge_curvatures)(edges[block][at : at + EDGES_PER_TASK], starts, nodes, rows, row_of)
                for at in cuts
            )
            for found, at in zip(parallel(solves), cuts, strict=True):
                values[block][at : at + len(found)] = found
                report(searching + (1 - searching) * at / cuts.stop)
    totals = np.bincount(edges.ravel(), np.repeat(values, 2), count)
    return Curvature(edges, values, np.where(sampled, totals / np.diff(graph.indptr), np.nan))


def _blocks(edges: np.ndarray, starts: np.ndarray, nodes: np.ndarray) -> Iterator[tuple[slice, np.ndarray]]:
    """Runs of edges, each with the nodes from which it needs distances: the first ends, and their neighbourhoods."""
    needed, begun = np.zeros(len(starts) - 1, dtype=bool), 0
    for node, first in zip(*np.unique(edges[:, 0], return_index=True), strict=True):
        if needed.sum() * len(needed) > TABLE_CELLS:
            yield slice(begun, first), np.flatnonzero(needed)
            needed[:], begun = False, first
        needed[[node, *nodes[starts[node] : starts[node + 1]]]] = True
    yield slice(begun, len(edges)), np.flatnonzero(needed)
