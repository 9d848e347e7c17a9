import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from threading import Event, Thread

from django.db import OperationalError, connections

logger = logging.getLogger(__name__)


@contextmanager
def repeating(action: Callable[[], object], seconds: float) -> Iterator[None]:
    """Calls `action` from a thread at this interval. A call that fails is logged, and the next one reconnects."""
    stopped = Event()

    def loop() -> None:
        while not stopped.wait(seconds):
            try:
                action()
            except Exception as error:
                expected = isinstance(error, OperationalError)  # a database that is down needs no traceback
                logger.warning("A background task failed, and will be tried again: %s", error, exc_info=not expected)
                connections.close_all()
        connections.close_all()

    thread = Thread(target=loop, daemon=True)
    thread.start()
    try:
        yield
    finally:
        stopped.set()
        thread.join()
