"""1,200 texts through 8 layers of 30, with SAEs 8 times the model's width, against hidden states plus SAELens."""

import tempfile
from pathlib import Path

import numpy as np
import torch

from benchmarks import starter
from benchmarks.harness import HARD, MODEL, Result, run_peer, timed
from benchmarks.random_llama import random_saes
from pipeline.engine import load_engine
from pipeline.retrieval import pooled_activations

LAYERS = tuple(range(6, 22, 2))  # the middle of the model, where the paper's features lie
WIDTH = 8


def run() -> list[Result]:
    engine = load_engine(MODEL, device="cpu", dtype="float32")
    texts = [f"{row['clause']} {row[pole]}" for row in starter.rows("pairs.csv") for pole in ("high", "low")]
    texts = starter.uneven(texts[:150], 16) if HARD else texts
    saes = random_saes(engine, texts[::30], list(LAYERS), WIDTH * engine.width)

    def counts() -> np.ndarray:
        fires = [pooled > 0 for pooled in pooled_activations(engine, saes, texts)]
        return np.array([[each[0::2].sum(0), each[1::2].sum(0)] for each in fires])

    seconds, ours = timed(counts)
    with tempfile.TemporaryDirectory() as folder:
        for sae in saes:
            Path(folder, str(sae.layer)).write_bytes(sae.to_bytes())
        workload = {"threads": torch.get_num_threads(), "texts": texts, "layers": LAYERS, "folder": folder}
        peer = run_peer("sae-lens", "retrieval", workload)
    # The two add in different orders, so an activation within rounding of its threshold may fall either way.
    flipped, firings = int(np.abs(ours - np.array(peer["counts"])).sum()), int(ours.sum())
    if flipped > firings * 1e-5:
        raise SystemExit(f"{flipped} of {firings} firings differ from the peer's, so the times can't be compared.")
    details = {
        "texts": len(texts),
        "firings": firings,
        "firings_that_differ": flipped,
        "threads": torch.get_num_threads(),
    }
    return [Result("retrieval", seconds, peer["peer"], peer["seconds"], details)]
