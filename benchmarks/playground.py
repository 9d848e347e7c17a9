"""How long the playground's first token takes, over HTTP, with `serve` and its own warm worker. It has no peer."""

import re
import statistics
import sys
import tempfile
import time
from pathlib import Path

from benchmarks import starter
from benchmarks.harness import MODEL, Result
from benchmarks.soak import Lab
from benchmarks.web import Visitor, serving, triad_env

POLL_SECONDS, TRIALS = 0.15, 9
"""As the page polls."""


def run() -> list[Result]:
    with tempfile.TemporaryDirectory() as home:
        lab = Lab(environment := triad_env(home))
        for kind in ("situations", "pairs"):
            lab.command("load", kind, starter.STARTER / f"{kind}.csv", "--study", "soak")
        lab.command(
            "run",
            "train_sae",
            "--study",
            "soak",
            "--set",
            f"model={MODEL}",
            "layers=15",
            "steps=200",
            "max_tokens=3000",
        )
        lab.command("run", "retrieve", "--study", "soak", "--set", "traits=Extraversion")
        with serving([sys.executable, "-m", "triadsite", "serve"], environment) as server:
            (visitor := Visitor(server)).get("/login/")
            time.sleep(2)
            visitor.log_in("/login/", username="admin", password=Path(home, "first-password").read_text().strip())
            page = visitor.get("/studies/soak/playground/")
            fields = dict(re.findall(r'name="(csrfmiddlewaretoken)" value="(\w+)"', page))
            fields |= {"feature": re.findall(r'<option value="(\d+)"', page)[0], "alpha": "1"}
            times = [
                first_token(visitor, fields | {"text": row["question"]})
                for row in starter.rows("questions.csv")[: TRIALS + 1]
            ]
    details = {"slowest_s": round(max(times[1:]), 2), "cold_s": round(times[0], 1)}
    return [Result("playground", statistics.median(times[1:]), None, None, details)]


def first_token(visitor: Visitor, fields: dict[str, str]) -> float:
    began, first = time.perf_counter(), 0.0
    shown = visitor.post_form("/studies/soak/playground/ask/", fields)
    while following := re.search(r'hx-get="([^"]+)"', shown):
        time.sleep(POLL_SECONDS)
        shown = visitor.get(following[1])
        if not first and re.search(r'id="steered">[^<]', shown):
            first = time.perf_counter() - began
    if not first:
        raise SystemExit(shown)
    return first
