"""Exact curvature of 2,000 points with k = 90, against GraphRicciCurvature on the same graph and cores."""

import numpy as np
from joblib import cpu_count

from benchmarks.harness import Result, require_equal, run_peer, timed
from benchmarks.synthetic import DIMENSION, curved_vectors
from pipeline.manifold.building import build
from pipeline.manifold.curvature import ollivier_ricci
from pipeline.manifold.graph import Settings


def run() -> list[Result]:
    manifold = build(curved_vectors(2000, 576), Settings(dimension=DIMENSION))
    seconds, found = timed(lambda: ollivier_ricci(manifold.graph), repeats=1)  # so starting the processes counts
    own_seconds, own = timed(lambda: ollivier_ricci(manifold.graph, measures=manifold.neighbours), repeats=1)
    edges = [
        [*edge, weight]
        for edge, weight in zip(found.edges.tolist(), manifold.graph[*found.edges.T].tolist(), strict=True)
    ]
    peer = run_peer("graph-ricci", "curvature", {"nodes": len(manifold.points), "edges": edges, "cores": cpu_count()})
    error = float(np.abs(found.of_edges - peer["curvatures"]).max())
    require_equal("The curvatures", error < 1e-9, True)
    details = {"edges": len(edges), "cores": cpu_count()}
    apart = {
        "definition": "differs from the peer's",
        "correlation": float(np.corrcoef(own.of_edges, found.of_edges)[0, 1]),
    }
    return [
        Result("curvature", seconds, peer["peer"], peer["seconds"], details | {"largest_error": error}),
        Result("curvature_own_neighbours", own_seconds, peer["peer"], peer["seconds"], details | apart),
    ]
