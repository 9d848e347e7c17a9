"""The real command, in a home of its own."""

import json
import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager

from benchmarks.web import triad_env


def _hear_ctrl_c():
    """A shell starts background jobs deaf to it, and they pass that on."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)


class Home:
    def __init__(self, folder, python=None, **variables):
        """With `python`, it is the Triad installed there, run from outside the checkout."""
        self.folder, self.python, self.place = folder, python or sys.executable, folder if python else None
        self.environment = os.environ | triad_env(folder / "home") | variables

    def run(self, *arguments):
        command = [self.python, "-m", "triadsite", *map(str, arguments)]
        return subprocess.run(
            command, env=self.environment, cwd=self.place, capture_output=True, text=True, timeout=900
        )

    def json(self, *arguments):
        ended = self.run(*arguments, "--json")
        assert ended.returncode == 0, ended.stderr
        return json.loads(ended.stdout)

    @contextmanager
    def started(self, *arguments):
        """Yields the process, and a function that gives all that it has printed."""
        log = self.folder / f"{time.monotonic_ns()}.log"
        with log.open("w") as file:
            command = [self.python, "-m", "triadsite", *map(str, arguments)]
            process = subprocess.Popen(
                command,
                env=self.environment,
                cwd=self.place,
                stdout=file,
                stderr=file,
                stdin=subprocess.DEVNULL,
                preexec_fn=_hear_ctrl_c,
            )
        try:
            yield process, log.read_text
        finally:
            process.terminate()
            process.wait(30)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as free:
        return free.getsockname()[1]


def eventually(check, seconds=60):
    deadline = time.monotonic() + seconds
    while not (found := check()):
        assert time.monotonic() < deadline, "it did not happen in time"
        time.sleep(0.1)
    return found
