"""The worker that `serve`, `demo` and `run` start for themselves."""

import logging
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

from workers.services import check_services
from workers.threads import repeating

GRACE_SECONDS = 10
logger = logging.getLogger(__name__)


def _spawn() -> subprocess.Popen[bytes]:
    # In a session of its own, Ctrl-C doesn't reach it. It stops when its stdin closes, even if we are killed.
    command = [sys.executable, "-m", "triadsite", "worker", "--embedded"]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, start_new_session=True)


@contextmanager
def embedded_worker() -> Iterator[None]:
    """Keeps one worker process alive, and stops it afterwards. Its shard goes back to the queue."""
    check_services()  # or it would be restarted for ever
    process, spawned, pause = _spawn(), time.monotonic(), 1

    def revive() -> None:
        nonlocal process, spawned, pause
        if process.poll() is not None and time.monotonic() > spawned + pause:
            logger.warning("The worker ended with status %s, and is being restarted.", process.returncode)
            process, spawned, pause = (
                _spawn(),
                time.monotonic(),
                min(2 * pause, 60),
            )  # one that can't start must not spin

    try:
        with repeating(revive, 1):
            yield
    finally:
        try:
            process.communicate(timeout=GRACE_SECONDS)
        except (subprocess.TimeoutExpired, KeyboardInterrupt):
            process.kill()
            process.wait()
