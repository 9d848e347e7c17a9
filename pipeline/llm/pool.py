"""Runs slow calls side by side, and hands their results to the caller's thread as they come."""

from collections import deque
from collections.abc import Callable, Sequence
from queue import Empty, SimpleQueue
from threading import Event, Thread
from typing import TypeVar

from pipeline.progress import Progress

T = TypeVar("T")
R = TypeVar("R")
POLL_SECONDS = 0.2


def in_parallel(
    call: Callable[[T, Event], R], items: Sequence[T], limit: int, keep: Callable[[int, R], None], progress: Progress
) -> None:
    """At most `limit` at once. `call` also gets an event that is set when it should give up.

    After a failure nothing new starts, but calls under way are waited for and kept: they have been paid for.
    If `progress` raises, they are abandoned, so that a worker can stop at once.
    """
    waiting, stopped = deque(enumerate(items)), Event()
    results = SimpleQueue[tuple[int, R] | Exception]()

    def work(index: int, item: T) -> None:
        try:
            results.put((index, call(item, stopped)))
        except Exception as error:
            results.put(error)

    running, done, failure = 0, 0, None
    try:
        while running or waiting:
            while waiting and running < limit:
                # Not an executor, whose threads would hold up the exit of the process until their calls time out.
                Thread(target=work, args=waiting.popleft(), daemon=True).start()
                running += 1
            try:
                result = results.get(timeout=POLL_SECONDS)
            except Empty:
                progress(done / len(items))
                continue
            running -= 1
            if isinstance(result, Exception):
                failure = failure or result
                waiting.clear()
                stopped.set()
            else:
                keep(*result)
                done += 1
            if results.empty():  # what has arrived is kept before the work may be stopped
                progress(done / len(items))
    finally:
        stopped.set()
    if failure:
        raise failure
