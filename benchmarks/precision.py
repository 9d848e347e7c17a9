"""What lower precision changes: greedy replies in bfloat16, and retrieval's counts in TF32. It has no peer.

TF32 is emulated on the CPU, by rounding the encoder's weights and inputs to its 10 bits of mantissa.
"""

import time
from dataclasses import replace
from statistics import fmean

import numpy as np
import torch

from benchmarks import starter
from benchmarks.harness import MODEL, Result
from benchmarks.probing_sweep import TOKENS, random_features
from benchmarks.random_llama import random_saes
from pipeline.engine import Engine, load_engine
from pipeline.probing import Probe, response_families
from pipeline.retrieval import pooled_activations
from pipeline.sae import Sae


def tf32(values: torch.Tensor) -> torch.Tensor:
    return ((values.view(torch.int32) + 2**12) & -(2**13)).view(torch.float32)


class Rounding(Sae):
    def max_pool(self, hidden: torch.Tensor, texts: torch.Tensor) -> torch.Tensor:
        return super().max_pool(tf32(hidden), texts)


def replies(engine: Engine, *, together: bool) -> list[str]:
    """In one batch, or in a batch for each question."""
    questions = [row["question"] for row in starter.rows("questions.csv", "Extraversion")]
    batches = [[Probe(*feature, each) for feature in random_features(engine.width)] for each in questions]
    batches = [[probe for batch in batches for probe in batch]] if together else batches
    families = (family for each in batches for family in response_families(engine, each, max_new_tokens=TOKENS))
    return [reply.text for family in families for reply in family]


def agreeing(first: list[str], second: list[str]) -> float:
    return round(fmean(one == other for one, other in zip(first, second, strict=True)), 3)


def counts_changed(engine: Engine) -> float:
    texts = [f"{row['clause']} {row[pole]}" for row in starter.rows("pairs.csv")[:250] for pole in ("high", "low")]
    saes = random_saes(engine, texts[::20], [12, 15, 18], 8 * engine.width)
    saes += [Rounding(**vars(replace(each, encoder=tf32(each.encoder)))) for each in saes]
    exact, rounded = np.split(np.array([(each > 0).sum(0) for each in pooled_activations(engine, saes, texts)]), 2)
    return round(float(abs(exact - rounded).sum() / exact.sum()), 5)


def run() -> list[Result]:
    began = time.perf_counter()
    full, half = (load_engine(MODEL, device="cpu", dtype=each) for each in ("float32", "bfloat16"))
    exact, rounded = replies(full, together=True), replies(half, together=True)
    details = {
        "replies": len(exact),
        "float32_in_other_batches": agreeing(exact, replies(full, together=False)),
        "bfloat16_in_other_batches": agreeing(rounded, replies(half, together=False)),
        "bfloat16_and_float32": agreeing(exact, rounded),
        "counts_changed_by_tf32": counts_changed(full),
    }
    return [Result("precision", time.perf_counter() - began, None, None, details)]
