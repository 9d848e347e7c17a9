"""Real servers on loopback, and a client that keeps its cookies as a browser does."""

import contextlib
import http.client
import json
import os
import re
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from http.cookies import SimpleCookie
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

ROOT = Path(__file__).resolve().parent.parent
HOST = "127.0.0.1"
START_SECONDS = 240


@dataclass(frozen=True)
class Server:
    process: subprocess.Popen[bytes]
    port: int


@contextlib.contextmanager
def serving(command: Sequence[str | Path], env: Mapping[str, str], port: int = 0) -> Iterator[Server]:
    """Runs the command with `--port` added, from when it listens until the block ends."""
    with socket.create_server((HOST, port)) as free:
        port = free.getsockname()[1]
    with tempfile.TemporaryFile() as log:
        process = subprocess.Popen(
            [*command, "--port", str(port)], env={**os.environ, **env}, cwd=ROOT, stdout=log, stderr=log
        )
        try:
            deadline = time.monotonic() + START_SECONDS
            while not _listens(port):
                if process.poll() is not None or time.monotonic() > deadline:
                    log.seek(0)
                    raise RuntimeError(f"The server did not start:\n{log.read().decode()[-3000:]}")
                time.sleep(0.1)
            yield Server(process, port)
        finally:
            process.kill()
            process.wait()


def _listens(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((HOST, port)) == 0


def serving_triad(env: Mapping[str, str], port: int = 0) -> contextlib.AbstractContextManager[Server]:
    return serving([sys.executable, "-m", "triadsite", "serve", "--no-worker"], env, port)


def triad_env(home: str | Path, database_url: str = "") -> dict[str, str]:
    """Keeps a process away from the servers and the files of a lab whose settings are in the environment."""
    return {
        "DJANGO_SETTINGS_MODULE": "triadsite.settings",
        "TRIAD_HOME": str(home),
        "DATABASE_URL": database_url,
        **dict.fromkeys(("CELERY_BROKER_URL", "TRIAD_FILES", "TRIAD_URL"), ""),
    }


def ballot_on(html: str) -> tuple[str, dict[str, str]] | None:
    """Where the ballot of a Triad page goes, and its hidden fields. None if the page shows no item."""
    form = re.search(r'<form[^>]* id="ballot"[^>]* action="([^"]+)"', html)
    return (form[1], dict(re.findall(r'<input type="hidden" name="(\w+)" value="([^"]*)"', html))) if form else None


class Visitor:
    def __init__(self, server: Server, *, keep_alive: bool = True) -> None:
        self.keep_alive = keep_alive
        self.connection = http.client.HTTPConnection(HOST, server.port, timeout=START_SECONDS)
        self.cookies = SimpleCookie()

    @contextlib.contextmanager
    def _response(
        self, method: str, path: str, body: str | None = None, headers: Mapping[str, str] | None = None
    ) -> Iterator[http.client.HTTPResponse]:
        cookies = "; ".join(f"{name}={each.value}" for name, each in self.cookies.items())
        self.connection.request(method, path, body and body.encode(), {"Cookie": cookies, **(headers or {})})
        response = self.connection.getresponse()
        for cookie in response.headers.get_all("Set-Cookie", []):
            self.cookies.load(cookie)
        if response.status >= 400:
            raise RuntimeError(f"{method} {path} gave {response.status}: {response.read().decode()[:500]}")
        yield response
        if not self.keep_alive:
            self.connection.close()

    def request(self, method: str, path: str, body: str | None = None, headers: Mapping[str, str] | None = None) -> str:
        with self._response(method, path, body, headers) as response:
            return response.read().decode()

    def save(self, path: str, file: Path) -> None:
        with self._response("GET", path) as response, file.open("wb") as saved:
            shutil.copyfileobj(response, saved)

    def get(self, path: str) -> str:
        return self.request("GET", path)

    def post_form(self, path: str, fields: Mapping[str, str], headers: Mapping[str, str] | None = None) -> str:
        kind = {"Content-Type": "application/x-www-form-urlencoded"}
        return self.request("POST", path, urlencode(fields), {**kind, **(headers or {})})

    def post_json(self, path: str, value: object) -> Any:
        headers = {"Content-Type": "application/json", "X-CSRFToken": self.cookies["csrftoken"].value}
        return json.loads(self.request("POST", path, json.dumps(value), headers))

    def log_in(self, path: str, **fields: str) -> None:
        """Through a Django login form."""
        self.get(path)
        self.post_form(path, fields | {"csrfmiddlewaretoken": self.cookies["csrftoken"].value})

    def vote(self, html: str, button: int) -> str:
        """Presses a button of a Triad review page, and returns the next page."""
        if (ballot := ballot_on(html)) is None:
            raise RuntimeError(f"This page shows no item: {html[-500:]}")
        return self.post_form(ballot[0], ballot[1] | {"action": str(button)}, {"HX-Request": "true"})
