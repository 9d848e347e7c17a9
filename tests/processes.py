"""The real command, in a home of its own."""

import json
import os
import subprocess
import sys
import time
from contextlib import contextmanager


class Home:
    def __init__(self, folder, **variables):
        self.folder = folder
        self.environment = os.environ | {"TRIAD_HOME": str(folder / "home"), "DATABASE_URL": ""} | variables
        self.environment["DJANGO_SETTINGS_MODULE"] = "triadsite.settings"

    def run(self, *arguments):
        command = [sys.executable, "-m", "triadsite", *map(str, arguments)]
        return subprocess.run(command, env=self.environment, capture_output=True, text=True, timeout=900)

    def json(self, *arguments):
        ended = self.run(*arguments, "--json")
        assert ended.returncode == 0, ended.stderr
        return json.loads(ended.stdout)

    @contextmanager
    def started(self, *arguments):
        """Yields the process, and a function that gives all that it has printed."""
        log = self.folder / f"{time.monotonic_ns()}.log"
        with log.open("w") as file:
            command = [sys.executable, "-m", "triadsite", *map(str, arguments)]
            process = subprocess.Popen(
                command, env=self.environment, stdout=file, stderr=file, stdin=subprocess.DEVNULL
            )
        try:
            yield process, log.read_text
        finally:
            process.terminate()
            process.wait(30)


def eventually(check, seconds=60):
    deadline = time.monotonic() + seconds
    while not (found := check()):
        assert time.monotonic() < deadline, "it did not happen in time"
        time.sleep(0.1)
    return found
