"""The geometry of 20,000 personas of width 4,096: its time and memory, and a path query. It has no peer."""

import resource
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from typing import Any

import numpy as np
from joblib import cpu_count
from joblib.externals.loky import get_reusable_executor

from benchmarks.harness import Result, timed
from benchmarks.synthetic import DIMENSION, curved_vectors
from pipeline.manifold.graph import Settings
from pipeline.manifold.paths import walk
from pipeline.manifold.survey import survey

PERSONAS, WIDTH = 20_000, 4096


def measure() -> tuple[float, dict[str, Any]]:
    vectors = curved_vectors(PERSONAS, WIDTH)
    seconds, found = timed(lambda: survey(vectors, Settings(dimension=DIMENSION)), repeats=1)
    pairs = np.random.default_rng(0).choice(PERSONAS, (20, 2), replace=False)
    queries = [timed(lambda: walk(found.manifold, *pair, "geodesic"), repeats=1)[0] for pair in pairs]  # noqa: B023
    get_reusable_executor(reuse=True).shutdown()  # so that the children's peak is known
    own, child = (resource.getrusage(who).ru_maxrss / 2**20 for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return seconds, {
        "components": found.report["pca"]["components"],
        "edges": found.report["graph"]["edges"],
        "edges_with_curvature": found.report["curvature"]["edges"],
        "peak_gb_at_most": round(own + cpu_count() * child, 2),
        "slowest_path_query_s": round(max(queries), 3),
    }


def run() -> list[Result]:
    with ProcessPoolExecutor(1, get_context("spawn")) as fresh:  # its peak memory is its own
        seconds, details = fresh.submit(measure).result()
    return [Result("geometry_at_scale", seconds, None, None, details)]
