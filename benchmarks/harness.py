"""What the benchmarks share: timing, a result's shape, and peers in environments of their own."""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

HERE = Path(__file__).resolve().parent
HARD = bool(os.environ.get("TRIAD_BENCH_HARD"))
"""Inputs that nothing was tuned on: a larger model, and prompts of very uneven length. Each is timed once."""
MODEL = f"HuggingFaceTB/SmolLM2-{'360M' if HARD else '135M'}-Instruct"
PEERS = {
    "steering-vectors": ["torch==2.13.0", "steering-vectors==0.12.2"],
    "sae-lens": ["torch==2.13.0", "sae-lens==6.61.5"],
    "graph-ricci": ["GraphRicciCurvature==0.6.1"],
    "transformers": ["torch==2.13.0", "transformers==5.27.1"],
    "nnsight": ["torch==2.13.0", "nnsight==0.8.1"],
    "label-studio": ["label-studio==1.23.2"],
}
T = TypeVar("T")


@dataclass(frozen=True)
class Result:
    name: str
    ours_s: float
    peer: str | None
    peer_s: float | None
    details: dict[str, Any] = field(default_factory=dict)

    def as_row(self) -> dict[str, Any]:
        times = {"ours_s": round(self.ours_s, 5), "peer": self.peer, "peer_s": self.peer_s and round(self.peer_s, 5)}
        return {
            "name": self.name + "_hard" * HARD,
            **times,
            "ratio": self.peer_s and round(self.peer_s / self.ours_s, 2),
            **self.details,
        }


def timed(work: Callable[[], T], repeats: int = 3) -> tuple[float, T]:
    """The median time of some calls, and the last one's result."""
    times = []
    for _ in range(1 if HARD else repeats):
        began = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - began)
    return statistics.median(times), result


def peer_bin(name: str) -> Path:
    """The bin folder of a peer's environment, which is installed on first use."""
    home = HERE / ".peers" / name
    stamp, wanted = home / "installed", " ".join(PEERS[name])
    if not stamp.exists() or stamp.read_text() != wanted:
        subprocess.run([sys.executable, "-m", "venv", home], check=True)
        subprocess.run([home / "bin/pip", "install", "--quiet", *PEERS[name]], check=True)
        stamp.write_text(wanted)
    return home / "bin"


def run_peer(name: str, script: str, workload: dict[str, Any]) -> dict[str, Any]:
    """Runs benchmarks/peers/<script>.py, which reads the workload from one JSON file and answers in another."""
    with tempfile.TemporaryDirectory() as folder:
        asked, answered = Path(folder, "workload.json"), Path(folder, "answer.json")
        asked.write_text(json.dumps(workload))
        command = [peer_bin(name) / "python", "-m", f"benchmarks.peers.{script}", asked, answered]
        subprocess.run(command, check=True, cwd=HERE.parent)
        answer: dict[str, Any] = json.loads(answered.read_text())
        return answer


def require_equal(what: str, ours: object, theirs: object) -> None:
    if ours != theirs:
        raise SystemExit(f"{what} differ from the peer's in float32, so the times can't be compared.")
