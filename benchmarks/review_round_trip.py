"""Submitting a vote and getting the next item over HTTP, against Label Studio Community.

Both run as their own command starts them, on loopback with SQLite, with the same items and one logged-in reviewer.
Triad's page makes one request, which returns the next item as HTML. Label Studio's makes two: it saves the annotation,
then asks for the next task as JSON. The servers take turns, so that whatever else the machine does falls on all alike.
"""

import contextlib
import json
import os
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

from benchmarks.harness import PEERS, Result, peer_bin, timed
from benchmarks.review_items import ADMIN, PASSWORD, RATERS, REVIEWER, situations
from benchmarks.web import ROOT, Server, Visitor, ballot_on, serving, serving_triad, triad_env

ITEMS, MANY_ITEMS = 50_000, 500_000
WARM_UP, TRIPS = 10, 100
IMPORT_CHUNK = 5000
QUIET_PEER = {
    "LABEL_STUDIO_COLLECT_ANALYTICS": "false",
    "LABEL_STUDIO_LATEST_VERSION_CHECK": "false",
    "LABEL_STUDIO_SENTRY_DSN": "",
    "LABEL_STUDIO_FRONTEND_SENTRY_DSN": "",
    "LABEL_STUDIO_FEATURE_FLAGS_OFFLINE": "true",
    "LABEL_STUDIO_DJANGO_DB": "sqlite",
    "LABEL_STUDIO_DEBUG": "false",
    "LOG_LEVEL": "ERROR",
}
PEER_FORM = """<View><Text name="situation" value="$situation"/>
<Choices name="facet" toName="situation" value="$choices"/></View>"""

Trips = Iterator[object]
"""Each step makes one round trip, and yields what tells the new item from the others."""


def fill(home: Path, items: int, voted_items: int, votes_each: int = 3) -> dict[str, str]:
    command = [sys.executable, "-m", "benchmarks.review_fixture", str(items), str(voted_items), str(votes_each)]
    paths: dict[str, str] = json.loads(subprocess.check_output(command, env=os.environ | triad_env(home), cwd=ROOT))
    return paths


def our_trips(server: Server, paths: dict[str, str]) -> Trips:
    visitor = Visitor(server)
    visitor.log_in(paths["login"], username=REVIEWER, password=PASSWORD)
    page = visitor.get(paths["review"])
    while (ballot := ballot_on(page)) and "not counted" not in page:
        yield ballot[0]
        page = visitor.vote(page, 0)


def serving_peer(home: Path) -> contextlib.AbstractContextManager[Server]:
    login = ["--username", REVIEWER, "--password", PASSWORD]
    options = ["--no-browser", "--internal-host", "127.0.0.1", "--data-dir", str(home), *login]
    folders = {name: str(home) for name in ("XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_CACHE_HOME")}
    return serving([peer_bin("label-studio") / "label-studio", "start", *options], QUIET_PEER | folders)


def peer_tasks(items: int) -> Iterator[dict[str, Any]]:
    for each in situations(items):
        yield {"situation": each["situation"], "choices": [{"value": facet["name"]} for facet in each["facets"]]}


def peer_label(facet: str) -> list[dict[str, Any]]:
    return [{"from_name": "facet", "to_name": "situation", "type": "choices", "value": {"choices": [facet]}}]


def peer_visitor(server: Server) -> Visitor:
    # On a connection that is kept, its server stalls 40 ms a request on TCP's delayed ACK, which is not its own work.
    visitor = Visitor(server, keep_alive=False)
    visitor.log_in("/user/login/", email=REVIEWER, password=PASSWORD)
    return visitor


def peer_project(visitor: Visitor, tasks: Iterator[dict[str, Any]]) -> int:
    project: int = visitor.post_json("/api/projects/", {"title": "Facets", "label_config": PEER_FORM})["id"]
    while chunk := list(islice(tasks, IMPORT_CHUNK)):
        if visitor.post_json(f"/api/projects/{project}/import", chunk)["task_count"] != len(chunk):
            raise SystemExit("Label Studio did not take every item, so the times can't be compared.")
    return project


def peer_trips(server: Server, items: int) -> Trips:
    """With the project's defaults, and the calls of its “Label All Tasks” page, less one that fetches label links."""
    visitor = peer_visitor(server)
    project = peer_project(visitor, peer_tasks(items))
    while True:
        task = visitor.post_json(f"/api/dm/actions?id=next_task&project={project}", {})
        yield task["id"]
        result = peer_label(task["data"]["choices"][0]["value"])
        visitor.post_json(f"/api/tasks/{task['id']}/annotations?project={project}", {"result": result, "lead_time": 1})


def in_turns(*contestants: Trips) -> list[float]:
    """The median time of each one's round trip."""
    turns = [[timed(partial(next, each), 1) for each in contestants] for _ in range(WARM_UP + TRIPS)]
    columns = list(zip(*turns, strict=True))
    if any(len({item for _, item in column}) < len(turns) for column in columns):
        raise SystemExit("A server gave the same item twice, so the times can't be compared.")
    return [statistics.median(seconds for seconds, _ in column[WARM_UP:]) for column in columns]


def page_times(server: Server, paths: dict[str, str]) -> dict[str, float]:
    visitor = Visitor(server)
    visitor.log_in(paths["login"], username=ADMIN, password=PASSWORD)
    pages = {
        "progress_page_s": paths["round"],
        "report_page_s": paths["report"],
        "reviewers_page_s": paths["report-reviewers"],
        "reviewer_pairs_s": paths["report-reviewers"] + "?pairs=1",
    }
    return {name: round(timed(partial(visitor.get, path))[0], 3) for name, path in pages.items()}


def run(items: int = ITEMS, many_items: int = MANY_ITEMS) -> list[Result]:
    with tempfile.TemporaryDirectory() as folder, contextlib.ExitStack() as servers, ThreadPoolExecutor() as pool:
        home, large_home, peer_home = (Path(folder, name) for name in ("triad", "large", "peer"))
        filling = pool.submit(fill, large_home, many_items, 0)
        paths = fill(home, items, items)
        theirs = peer_trips(servers.enter_context(serving_peer(peer_home)), items)
        next(theirs)  # the import
        large_paths = filling.result()
        server, large = (servers.enter_context(serving_triad(triad_env(each))) for each in (home, large_home))
        ours_s, large_s, peer_s = in_turns(our_trips(server, paths), our_trips(large, large_paths), theirs)
        details = {
            "items": items,
            "round_trips": TRIPS,
            "many_items": many_items,
            "ours_at_many_items_s": round(large_s, 5),
            "slowdown_at_many_items": round(large_s / ours_s, 2),
            "report_votes": 3 * items,
            "report_raters": RATERS,
            **page_times(server, paths),
        }
    return [Result("review_round_trip", ours_s, PEERS["label-studio"][0].replace("==", " "), peer_s, details)]
