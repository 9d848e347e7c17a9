"""Downloading every label of a project over HTTP, against Label Studio Community.

Both run as their own command starts them, on loopback with SQLite, and hold the same items with the same one label
each. Triad sends its `votes` dataset as JSON Lines, and Label Studio its default JSON export.
"""

import contextlib
import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

from benchmarks.harness import PEERS, Result, timed
from benchmarks.review_items import ADMIN, PASSWORD
from benchmarks.review_round_trip import (
    fill,
    our_trips,
    peer_label,
    peer_project,
    peer_tasks,
    peer_visitor,
    serving_peer,
)
from benchmarks.web import ROOT, Server, Visitor, serving_triad, triad_env

ITEMS, TIMES_AS_MANY, OPEN_ITEMS = 50_000, 10, 3000
EXPORTS = "/studies/done/exports/"


def peak_mib(server: Server) -> int:
    status = Path(f"/proc/{server.process.pid}/status").read_text()
    return int(re.findall(r"VmHWM:\s*(\d+)", status)[0]) // 1024


def admin_of(server: Server, paths: dict[str, str]) -> Visitor:
    visitor = Visitor(server)
    visitor.log_in(paths["login"], username=ADMIN, password=PASSWORD)
    return visitor


def seconds_to_save(visitor: Visitor, path: str, file: Path) -> float:
    return timed(partial(visitor.save, path, file), 1)[0]


def peer_export(home: Path, items: int, labels: dict[str, str], file: Path) -> tuple[float, int]:
    """Its time and its peak memory. It is restarted after the import, so that the peak is the export's own."""
    with serving_peer(home) as server:
        tasks = (
            {"data": task, "annotations": [{"result": peer_label(labels[task["situation"]])}]}
            for task in peer_tasks(items)
        )
        project = peer_project(peer_visitor(server), tasks)
    with serving_peer(home) as server:
        seconds = seconds_to_save(peer_visitor(server), f"/api/projects/{project}/export?exportType=JSON", file)
        peak = peak_mib(server)
    exported = {
        task["data"]["situation"]: task["annotations"][0]["result"][0]["value"]["choices"][0]
        for task in json.loads(file.read_bytes())
    }
    if exported != labels:
        raise SystemExit("The two exports hold different labels, so the times can't be compared.")
    return seconds, peak


def at_many_items(home: Path, paths: dict[str, str], file: Path, rows: int) -> dict[str, Any]:
    """One export alone, for its time and memory, and another while a reviewer votes as fast as they can."""
    with serving_triad(triad_env(home)) as server, ThreadPoolExecutor() as pool:
        export = partial(seconds_to_save, admin_of(server, paths), f"{EXPORTS}votes.jsonl", file)
        alone, peak = export(), peak_mib(server)
        trips, waits = our_trips(server, paths), []
        next(trips)
        exporting = pool.submit(export)
        while not exporting.done() and len(waits) < OPEN_ITEMS - 1:
            waits.append(timed(partial(next, trips), 1)[0])
        exporting.result()
    with file.open("rb") as lines:
        if (found := sum(1 for _ in lines)) != rows:
            raise SystemExit(f"The large export has {found} rows of {rows}.")
    return {
        "many_items": rows,
        "ours_at_many_items_s": round(alone, 2),
        "ours_at_many_items_mib": peak,
        "votes_during_export": len(waits),
        "vote_median_s": round(statistics.median(waits), 4),
        "vote_longest_s": round(max(waits), 4),
    }


def run(items: int = ITEMS) -> list[Result]:
    with tempfile.TemporaryDirectory() as folder, contextlib.ExitStack() as stack:
        home, peer_home, file = (Path(folder, name) for name in ("triad", "peer", "export"))
        paths = fill(home, OPEN_ITEMS, items, votes_each=1)
        server = stack.enter_context(serving_triad(triad_env(home)))
        admin = admin_of(server, paths)
        details: dict[str, Any] = {"items": items, "ours_idle_mib": peak_mib(server)}
        export = partial(seconds_to_save, admin, f"{EXPORTS}votes.jsonl", file)
        first, details["ours_mib"] = export(), peak_mib(server)
        ours_s = statistics.median([first, export(), export()])
        labels = {row["title"]: row["label"] for row in map(json.loads, file.read_bytes().splitlines())}
        for name in ("votes.csv", "votes.parquet", "review_items.jsonl"):
            details[f"{name.replace('.', '_')}_s"] = round(seconds_to_save(admin, EXPORTS + name, file), 2)
        stack.close()

        peer_s, details["peer_mib"] = peer_export(peer_home, items, labels, file)
        command = [sys.executable, "-m", "benchmarks.export_fixture", str(TIMES_AS_MANY)]
        subprocess.run(command, env=os.environ | triad_env(home), cwd=ROOT, check=True)
        details |= at_many_items(home, paths, file, items * TIMES_AS_MANY)
    return [Result("export", ours_s, PEERS["label-studio"][0].replace("==", " "), peer_s, details)]
