"""Runs the benchmarks, or those named, and updates results.json. Nothing else should run on the machine meanwhile."""

import importlib
import json
import os
import sys

from benchmarks.harness import HERE

NAMES = (
    "probing_sweep",
    "probing_vs_batched",
    "staged_probing",
    "retrieval",
    "situation_eval",
    "persona_extraction",
    "efficiency",
    "precision",
    "curvature",
    "geometry_at_scale",
    "review_round_trip",
    "pages",
    "playground",
    "importing",
    "exporting",
    "two_workers",
    "soak",
)


def main(names: list[str]) -> None:
    if unknown := set(names) - set(NAMES):
        sys.exit(f"There is no benchmark {', '.join(unknown)}. Choose among {', '.join(NAMES)}.")
    os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")
    path = HERE / "results.json"
    rows = {row["name"]: row for row in json.loads(path.read_text())} if path.exists() else {}
    for name in names or NAMES:
        for result in importlib.import_module(f"benchmarks.{name}").run():
            print(json.dumps(row := result.as_row()), flush=True)
            rows[row["name"]] = row
            path.write_text(json.dumps(list(rows.values()), indent=2) + "\n")


if __name__ == "__main__":
    main(sys.argv[1:])
