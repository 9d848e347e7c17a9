"""Fifty simulated reviewers vote while a job runs, exports stream, a backup is made and the server is killed twice."""

import contextlib
import csv
import http.client
import json
import os
import random
import sqlite3
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from threading import Event
from typing import Any, TypeVar
from urllib.parse import urlsplit

import numpy as np

from benchmarks.harness import Result
from benchmarks.review_items import PASSWORD
from benchmarks.starter import STARTER
from benchmarks.web import ROOT, Server, Visitor, ballot_on, serving_triad, triad_env

REVIEWERS, KILLS = 50, 2
THINKING = (0.5, 2.5)
"""Seconds that a reviewer looks at an item."""
STUDY = "/api/v1/studies/soak/"
T = TypeVar("T")


class Lab:
    def __init__(self, environment: Mapping[str, str]) -> None:
        self.environment, self.errors = {**os.environ, **environment}, Counter[str]()

    def command(self, *arguments: object, **variables: str) -> str:
        command = [sys.executable, "-m", "triadsite", *map(str, arguments)]
        return subprocess.check_output(command, env=self.environment | variables, cwd=ROOT, text=True)

    @contextlib.contextmanager
    def worker(self) -> Iterator[None]:
        command = [sys.executable, "-m", "triadsite", "worker", "--embedded"]
        with subprocess.Popen(
            command, env=self.environment | {"OMP_NUM_THREADS": "1"}, cwd=ROOT, stdin=subprocess.PIPE
        ):
            yield

    def connect(self, server: Server) -> None:
        self.server, self.token = server, self.command("token", "admin").strip()

    def call(self, path: str, body: object = None) -> str:
        visitor = Visitor(self.server)
        headers = {"Authorization": f"Bearer {self.token}", "Content-Type": "application/json"}
        method, sent = ("GET", None) if body is None else ("POST", json.dumps(body))
        return self.insist(visitor, lambda: visitor.request(method, STUDY + path, sent, headers))

    def insist(self, visitor: Visitor, request: Callable[[], T]) -> T:
        """Sends the very same request until it is answered, as a person would."""
        for _ in range(600):
            try:
                return request()
            except (OSError, http.client.HTTPException):
                self.errors["unanswered"] += 1
            except RuntimeError:
                self.errors["refused"] += 1
            visitor.connection.close()
            time.sleep(0.2)
        raise RuntimeError("The server did not come back.")

    def join(self, number: int) -> Visitor:
        visitor, link = Visitor(self.server), urlsplit(json.loads(self.call("invitations/", {}))["link"]).path
        visitor.log_in(link, username=f"simulated-{number}", password1=PASSWORD, password2=PASSWORD)
        return visitor

    def review(self, visitor: Visitor, round: int, stop: Event) -> list[tuple[str, float]]:
        """Each acknowledged vote's comment, which is unique, and how long the answer took."""
        page, acknowledged = self.insist(visitor, lambda: visitor.get(f"/studies/soak/review/{round}/")), []
        while not stop.wait(random.uniform(*THINKING)) and (ballot := ballot_on(page)):
            fields, began = ballot[1] | {"action": str(random.randrange(3)), "comment": ballot[0]}, time.monotonic()
            page = self.insist(visitor, lambda: visitor.post_form(ballot[0], fields, {"HX-Request": "true"}))  # noqa: B023
            acknowledged.append((ballot[0], time.monotonic() - began))
        return acknowledged

    def export(self, stop: Event) -> int:
        done = 0
        while not stop.wait(2):
            done += bool(self.call("exports/review_items.jsonl"))
        return done

    def back_up(self, folder: Path) -> dict[str, Any]:
        """Restored, it must have one live vote for each seat that says it was voted on."""
        self.command("backup", folder / "backup.zip")
        self.command("restore", folder / "backup.zip", **triad_env(folder / "restored"))
        with contextlib.closing(sqlite3.connect(folder / "restored/triad.sqlite3")) as copy:
            (votes,) = copy.execute("select count(*) from annotation_vote").fetchone()
            (seats,) = copy.execute("select count(*) from annotation_assignment where blind_label != ''").fetchone()
        return {"votes_in_backup": votes, "backup_consistent": votes == seats}


def soak(environment: Mapping[str, str], seconds: float, job: Mapping[str, Any]) -> dict[str, Any]:
    lab, stop = Lab(environment), Event()
    with (
        tempfile.TemporaryDirectory() as name,
        ThreadPoolExecutor(REVIEWERS + 2) as pool,
        contextlib.ExitStack() as stack,
    ):
        with (situations := Path(name, "situations.csv")).open("w", newline="") as file:
            rows = ([f"Situation {at}.", "Extraversion", "Warmth"] for at in range(int(20 * seconds)))
            csv.writer(file).writerows([["situation", "trait", "facet"], *rows])
        for kind, path in (
            ("situations", situations),
            ("personas", STARTER / "personas.csv"),
            ("probes", STARTER / "probes.csv"),
        ):
            lab.command("load", kind, path, "--study", "soak")
        lab.connect(server := stack.enter_context(serving_triad(environment)))
        stack.enter_context(lab.worker())
        stack.callback(stop.set)
        round = json.loads(lab.call("reviews/facet_labelling/rounds/", {}))["id"]
        visitors = [lab.join(number) for number in range(REVIEWERS)]
        run = json.loads(lab.call("stages/extract_personas/runs/", job))["id"]
        reviewing = [pool.submit(lab.review, each, round, stop) for each in visitors]
        exporting = pool.submit(lab.export, stop)
        for kill in range(KILLS + 1):
            time.sleep(seconds / (KILLS + 1))
            if kill < KILLS:
                server.process.kill()
                server.process.wait()
                server = stack.enter_context(serving_triad(environment, server.port))
            if kill == 0:
                backup = pool.submit(lab.back_up, Path(name))
        copied = backup.result()
        stop.set()
        acknowledged = dict(each for future in reviewing for each in future.result())
        stored = Counter(json.loads(line)["comment"] for line in lab.call("exports/votes.jsonl").splitlines())
        while (ended := json.loads(lab.call(f"runs/{run}/")))["active"]:
            time.sleep(1)
        waits = np.quantile(list(acknowledged.values()), [0.5, 0.9, 1]).round(3).tolist()
        return copied | {
            "reviewers": REVIEWERS,
            "kills": KILLS,
            "acknowledged": len(acknowledged),
            "lost": len(acknowledged.keys() - stored.keys()),
            "counted_twice": stored.total() - len(acknowledged.keys() & stored.keys()),
            "server_errors": lab.errors["refused"],
            "sent_again": lab.errors["unanswered"],
            "exports": exporting.result(),
            "job": ended["state"],
            **dict(zip(("median_s", "ninth_decile_s", "longest_s"), waits, strict=True)),
        }


def run() -> list[Result]:
    seconds = 120
    with tempfile.TemporaryDirectory() as home:
        figures = soak(triad_env(home), seconds, {"probes": 4, "max_new_tokens": 24})
    if figures["lost"] or figures["counted_twice"]:
        raise SystemExit(f"The votes don't add up: {figures}")
    return [Result("soak", seconds, None, None, figures)]
