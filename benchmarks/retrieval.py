"""1,200 texts through 8 layers of 30, with SAEs 8 times the model's width, against hidden states plus SAELens."""

import tempfile
from pathlib import Path

import numpy as np
import torch

from benchmarks import starter
from benchmarks.harness import MODEL, Result, run_peer, timed
from pipeline.engine import Engine, capture, load_engine
from pipeline.retrieval import pooled_activations
from pipeline.sae import Sae

LAYERS = tuple(range(6, 22, 2))  # the middle of the model, where the paper's features lie
WIDTH = 8
L0 = 50  # as in the paper's SAEs


def random_saes(engine: Engine, texts: list[str]) -> list[Sae]:
    """JumpReLU SAEs whose thresholds let about L0 features fire per token. Speed does not depend on the weights."""
    generator, features, saes = torch.Generator().manual_seed(0), WIDTH * engine.width, []
    sample = next(capture(engine, engine.encode(texts[::30]), LAYERS, lambda batch: batch))
    for layer in LAYERS:
        hidden = sample.hidden[layer][sample.content]
        weight = torch.nn.functional.normalize(torch.randn(features, engine.width, generator=generator))
        bias = -weight @ hidden.median(0).values
        threshold = (hidden[:200] @ weight.T + bias).quantile(1 - L0 / features).expand(features).clone()
        saes.append(
            Sae(layer, weight, bias, weight.clone(), torch.zeros(engine.width), threshold, threshold.clone(), "")
        )
    return saes


def run() -> list[Result]:
    engine = load_engine(MODEL, device="cpu", dtype="float32")
    texts = [f"{row['clause']} {row[pole]}" for row in starter.rows("pairs.csv") for pole in ("high", "low")]
    saes = random_saes(engine, texts)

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
