import json
import sys
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path
from typing import Any

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

from benchmarks.harness import MODEL, timed

Work = Callable[[], dict[str, Any]]


def main(package: str, prepare: Callable[[Any, Any, dict[str, Any]], Work], repeats: int = 3) -> None:
    """Times what `prepare` returns. Loading is not timed, on either side."""
    workload = json.loads(Path(sys.argv[1]).read_text())
    torch.set_num_threads(workload["threads"])
    model = AutoModelForCausalLM.from_pretrained(MODEL, dtype=torch.float32)
    with torch.inference_mode():
        seconds, answer = timed(prepare(model, AutoTokenizer.from_pretrained(MODEL), workload), repeats)
    peer = " with ".join(f"{name} {version(name)}" for name in dict.fromkeys((package, "transformers")))
    Path(sys.argv[2]).write_text(json.dumps(answer | {"seconds": seconds, "peer": peer}))
