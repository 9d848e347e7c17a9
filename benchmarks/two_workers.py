"""One extraction on two workers, on one worker, and as a library call, each at one thread, with the model loaded.

Each is the quicker of two runs. A run is timed from its request to its end, by the server's clock.
"""

import contextlib
import json
import tempfile
import time
from datetime import UTC, datetime
from typing import Any

import torch

from benchmarks import starter
from benchmarks.harness import MODEL, Result, timed
from benchmarks.soak import Lab
from benchmarks.web import serving_triad, triad_env
from pipeline.engine import load_engine
from pipeline.personas.asking import Speech
from pipeline.personas.extraction import extract

JOB = {"personas": 100, "validation": 50, "probes": 6, "max_new_tokens": 16, "layers": [14, 16], "other_layers": []}


def run() -> list[Result]:
    with tempfile.TemporaryDirectory() as home, contextlib.ExitStack() as stack:
        lab = Lab(environment := triad_env(home))
        for kind in ("personas", "probes"):
            lab.command("load", kind, starter.STARTER / f"{kind}.csv", "--study", "soak")
        lab.connect(stack.enter_context(serving_triad(environment)))

        def through_workers(params: dict[str, Any]) -> float:
            began = datetime.now(UTC)
            key = json.loads(lab.call("stages/extract_personas/runs/?fresh=true", params))["id"]
            while (ended := json.loads(lab.call(f"runs/{key}/")))["active"]:
                time.sleep(2)  # asking takes time from the same two cores
            if ended["state"] != "done":
                raise SystemExit(ended["error"])
            return (datetime.fromisoformat(ended["finished_at"]) - began).total_seconds()

        seconds = []
        for count in (1, 2):
            stack.enter_context(lab.worker())
            while sum(bool(each["model"]) for each in json.loads(lab.call("workers/"))) < count:
                through_workers(JOB | {"personas": 12})
            seconds.append(min(through_workers(JOB) for _ in range(2)))
        sample = [json.loads(line)["persona"] for line in lab.call("exports/persona_sample.jsonl").splitlines()]

    threads, engine = torch.get_num_threads(), load_engine(MODEL, device="cpu")
    systems = [f"You are this person: {text}" for text in sample]
    probes = [row["probe"] for row in starter.rows("probes.csv")[:6]]
    torch.set_num_threads(1)
    extract(engine, systems[:12], probes, [14, 16], Speech(16))
    direct = min(timed(lambda: extract(engine, systems, probes, [14, 16], Speech(16)), repeats=1)[0] for _ in range(2))
    torch.set_num_threads(threads)
    one, two = seconds
    return [
        Result("two_workers", two, "one Triad worker", one, {"threads_each": 1}),
        Result(
            "job_overhead", one, "the same stage as a library call", direct, {"overhead": round(one / direct - 1, 3)}
        ),
    ]
