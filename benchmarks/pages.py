"""Every page, on a simulated study of ten times the papers' size and on one of a twentieth. It has no peer.

A page is timed in the server's process, without the network: right after an import, again, and right
after a vote in each round.
"""

import gc
import json
import os
import subprocess
import sys
import tempfile
import time
from typing import Any

from benchmarks.harness import Result
from benchmarks.web import ROOT, triad_env

SCALES = {"times-0-05": "0.05", "times-10": "10"}


def measure(slug: str) -> dict[str, dict[str, Any]]:
    from django.db import connection
    from django.test import Client
    from django.test.utils import CaptureQueriesContext
    from django.utils import timezone

    from accounts.models import Study, User
    from annotation.models import Event
    from tests.pages import pages_of

    study, client = Study.objects.get(slug=slug), Client(SERVER_NAME="127.0.0.1")
    client.force_login(User.objects.get_or_create(username="timer", is_superuser=True)[0])

    def seconds(url: str) -> float:
        began = time.perf_counter()
        assert client.get(url).status_code == 200, url
        return round(time.perf_counter() - began, 3)

    found = {}
    for name, url in pages_of(study).items():
        seconds(url)
        study.batches.filter(kind="pairs").update(published_at=timezone.now())
        first, again, after_votes = seconds(url), sorted(seconds(url) for _ in range(3))[1], []
        with CaptureQueriesContext(connection) as queries:
            seconds(url)
        count = len(queries)
        for round_ in study.rounds.all():
            Event.objects.create(round=round_, text="A simulated vote.")
            after_votes.append(seconds(url))
        found[name] = {"after_an_import": first, "again": again, "after_a_vote": max(after_votes), "queries": count}
    return found


def run() -> list[Result]:
    with tempfile.TemporaryDirectory() as home:
        started = {"env": os.environ | triad_env(home), "cwd": ROOT, "check": True}
        subprocess.run([sys.executable, "-m", "benchmarks.page_fixture", *SCALES.values()], **started)
        timed = subprocess.run([sys.executable, "-m", "benchmarks.pages"], stdout=subprocess.PIPE, **started)
    return [summarised(*json.loads(timed.stdout))]


def summarised(small: dict[str, Any], large: dict[str, Any]) -> Result:
    def slowest(when: str) -> dict[str, float]:
        return dict(sorted(((name, each[when]) for name, each in large.items()), key=lambda each: -each[1])[:4])

    details = {when: slowest(when) for when in ("again", "after_a_vote", "after_an_import")}
    growing = [name for name, each in large.items() if each["queries"] > small[name]["queries"]]
    return Result(
        "pages", max(details["again"].values()), None, None, {"pages": len(large), "queries_grow": growing} | details
    )


if __name__ == "__main__":
    import django

    gc.set_threshold(50_000)  # as the command does
    django.setup()
    print(json.dumps([measure(slug) for slug in SCALES]))
