"""Sending 50,000 items over HTTP until they can be used, against Label Studio Community.

Both run as their own command starts them, on loopback with SQLite, and get the same JSON array in one request, into an
empty project. Label Studio stores a task for each item. Triad hands the file to its worker, checks each row, and stores
a situation and a suggested facet. Its time includes the wait for the worker, and ends when a poll finds it done.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

from benchmarks import starter
from benchmarks.harness import PEERS, Result, timed
from benchmarks.review_round_trip import Trips, fill, our_trips, peer_visitor, serving_peer
from benchmarks.web import ROOT, Server, Visitor, serving, triad_env

ITEMS, TIMES_AS_MANY, REPEATS, OPEN_ITEMS = 50_000, 10, 3, 6000
TRIAD = [sys.executable, "-m", "triadsite"]
BOUNDARY = "b7f2c1d94e"
PEER_FORM = """<View><Text name="situation" value="$situation"/>
<Choices name="fits" toName="situation"><Choice value="yes"/><Choice value="no"/></Choices></View>"""


def items_json(size: int) -> str:
    """Starter situations, numbered so that all differ."""
    rows = starter.rows("situations.csv")
    return json.dumps(
        [
            {"id": f"S{at}", "situation": f"{row['situation']} ({at})", "trait": row["trait"], "facet": row["facet"]}
            for at in range(size)
            for row in [rows[at % len(rows)]]
        ]
    )


def our_import(server: Server, token: str, study: str, body: str, size: int) -> None:
    visitor, path, bearer = Visitor(server), f"/api/v1/studies/{study}/imports/", {"Authorization": f"Bearer {token}"}
    parts = [('name="kind"', "situations"), ('name="file"; filename="items.json"', body)]
    form = "".join(f"--{BOUNDARY}\r\nContent-Disposition: form-data; {name}\r\n\r\n{text}\r\n" for name, text in parts)
    multipart = {"Content-Type": f"multipart/form-data; boundary={BOUNDARY}"}
    upload = json.loads(visitor.request("POST", path, f"{form}--{BOUNDARY}--\r\n", bearer | multipart))
    while upload["state"] in ("queued", "running"):
        time.sleep(0.05)
        upload = json.loads(visitor.request("GET", f"{path}{upload['id']}/", headers=bearer))
    if upload["state"] != "done" or upload["outcome"]["added"] != size:
        raise SystemExit(f"Triad did not take every item: {upload}")


def peer_seconds(visitor: Visitor, body: str, size: int) -> float:
    project = visitor.post_json("/api/projects/", {"title": "Facets", "label_config": PEER_FORM})["id"]
    headers = {"Content-Type": "application/json", "X-CSRFToken": visitor.cookies["csrftoken"].value}
    seconds, answer = timed(partial(visitor.request, "POST", f"/api/projects/{project}/import", body, headers), 1)
    if json.loads(answer)["task_count"] != size:
        raise SystemExit("Label Studio did not take every item, so the times can't be compared.")
    return seconds


def while_voting(work: Callable[[], object], trips: Trips) -> dict[str, float]:
    """A reviewer votes, ten times a second at most, for as long as the work lasts. A lost vote ends the benchmark."""
    waits = []
    with ThreadPoolExecutor() as pool:
        working = pool.submit(timed, work, 1)
        while not working.done():
            waits.append(timed(partial(next, trips), 1)[0])
            time.sleep(0.1)
    found = {"s": working.result()[0], "vote_median_s": statistics.median(waits), "vote_longest_s": max(waits)}
    return {"votes": len(waits)} | {name: round(value, 3) for name, value in found.items()}


def load_mib(file: Path, size: int, env: dict[str, str]) -> int:
    """Loads the file with the command, and gives its peak memory."""
    command = [*TRIAD, "load", "situations", str(file), "--study", "many", "--json"]
    with subprocess.Popen(command, env=env, cwd=ROOT, stdout=subprocess.PIPE) as process:
        assert process.stdout
        if json.load(process.stdout)["added"] != size:
            raise SystemExit("The command did not take every item.")
        return os.wait4(process.pid, 0)[2].ru_maxrss // 1024


def run(items: int = ITEMS) -> list[Result]:
    body = items_json(items)
    with tempfile.TemporaryDirectory() as folder:
        home, peer_home, file = (Path(folder, name) for name in ("triad", "peer", "many.json"))
        paths, env = fill(home, OPEN_ITEMS, 0), os.environ | triad_env(home)
        command = partial(subprocess.check_output, env=env, cwd=ROOT, text=True)
        studies = [f"study-{number}" for number in range(REPEATS + 2)]
        for study in studies:
            command([*TRIAD, "load", "traits", ROOT / "studies/starter/traits.csv", "--study", study])
        with serving([*TRIAD, "serve"], triad_env(home)) as server, serving_peer(peer_home) as peer:
            send = partial(our_import, server, command([*TRIAD, "token", "admin"]).strip())
            visitor, trips = peer_visitor(peer), our_trips(server, paths)
            send(studies.pop(), items_json(items // 5), items // 5)  # until the worker has started
            peer_seconds(visitor, items_json(items // 5), items // 5)
            turns = [
                (timed(partial(send, studies.pop(), body, items), 1)[0], peer_seconds(visitor, body, items))
                for _ in range(REPEATS)
            ]
            next(trips)
            details: dict[str, Any] = {"items": items}
            details["while_voting"] = while_voting(partial(send, studies.pop(), body, items), trips)
            many, peaks = items * TIMES_AS_MANY, list[int]()
            file.write_text(items_json(many))
            at_many = while_voting(lambda: peaks.append(load_mib(file, many, env)), trips)
            details["many_items_while_voting"] = {"items": many, "mib": peaks[0], **at_many}
    ours_s, peer_s = map(statistics.median, zip(*turns, strict=True))
    return [Result("import", ours_s, PEERS["label-studio"][0].replace("==", " "), peer_s, details)]
