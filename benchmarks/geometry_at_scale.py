"""The geometry of 20,000 personas of width 4,096: its time and memory, and a path query. It has no peer."""

from concurrent.futures import ProcessPoolExecutor, wait
from contextlib import suppress
from multiprocessing import get_context
from typing import Any

import numpy as np
import psutil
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
    get_reusable_executor().shutdown()  # or this process would wait minutes for curvature's idle ones
    return seconds, {
        "components": found.report["pca"]["components"],
        "edges": found.report["graph"]["edges"],
        "edges_with_curvature": found.report["curvature"]["edges"],
        "slowest_path_query_s": round(max(queries), 3),
    }


def run() -> list[Result]:
    peak = 0
    with ProcessPoolExecutor(1, get_context("spawn")) as fresh:
        measuring = fresh.submit(measure)
        while not wait([measuring], 0.2).done:
            # Of it and its own processes together, with each page that they share counted once.
            with suppress(psutil.NoSuchProcess):
                peak = max(peak, sum(each.memory_full_info().pss for each in psutil.Process().children(recursive=True)))
    seconds, details = measuring.result()
    return [Result("geometry_at_scale", seconds, None, None, details | {"peak_gb": round(peak / 1e9, 2)})]
