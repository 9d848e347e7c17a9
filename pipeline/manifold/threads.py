from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from joblib import cpu_count
from threadpoolctl import threadpool_limits

from pipeline.progress import Progress, silent

T = TypeVar("T")
R = TypeVar("R")


def on_every_core(work: Callable[[T], R], items: Sequence[T], progress: Progress = silent) -> list[R]:
    """For many small jobs in libraries that release the interpreter's lock. Each gets one BLAS thread."""
    results, pool = [], ThreadPoolExecutor(cpu_count())
    try:
        with threadpool_limits(1):
            for result in pool.map(work, items):
                results.append(result)
                progress(len(results) / len(items))
    finally:
        pool.shutdown(cancel_futures=True)
    return results
