"""A sweep whose replies end at very different lengths, against an expert's one batched `generate`, and nnsight."""

from unittest import mock

import torch

from benchmarks.harness import HARD, MODEL, Result, require_equal, run_peer, timed
from benchmarks.probing_sweep import random_features
from benchmarks.starter import uneven
from pipeline.engine import load_engine
from pipeline.probing import PAPER_ALPHAS, Probe, response_families

QUESTIONS = (
    "Do you like parties? Answer yes or no.",
    "Name one thing that you would take to a picnic.",
    "A friend cancels your evening plans. What do you do?",
    "In one sentence, how do you greet a new neighbour?",
    "How would you spend a free weekend?",
    "Your team has missed a deadline. What do you say to them?",
)
TOKENS = 96
FEATURES = 2 if HARD else 3


def run() -> list[Result]:
    engine = load_engine(MODEL, device="cpu", dtype="float32")
    features, questions = random_features(engine.width)[::-1][:FEATURES], uneven(QUESTIONS) if HARD else QUESTIONS
    probes = [Probe(layer, vector, question) for layer, vector in features for question in questions]
    seconds, families = timed(lambda: response_families(engine, probes, max_new_tokens=TOKENS), repeats=1)
    with mock.patch("pipeline.engine.loading.speed_up_linears"):
        plain = load_engine(MODEL, device="cpu", dtype="float32")
    on_mkl, _ = timed(lambda: response_families(plain, probes, max_new_tokens=TOKENS), repeats=1)
    workload = {
        "threads": torch.get_num_threads(),
        "features": [(layer, vector.tolist()) for layer, vector in features],
        "alphas": PAPER_ALPHAS,
        "questions": questions,
        "tokens": TOKENS,
    }
    peers = [run_peer("transformers", "batched_generate", workload), run_peer("nnsight", "batched_nnsight", workload)]
    for peer in peers:
        require_equal("The replies", [[reply.text for reply in family] for family in families], peer["families"])
    lengths = sorted(len(reply.tokens) for family in families for reply in family)
    best = min(peers, key=lambda each: each["seconds"])
    details = {
        "replies": len(lengths),
        "tokens_least_median_most": [lengths[0], lengths[len(lengths) // 2], lengths[-1]],
        "equal": True,
        "ours_on_the_peers_products_s": round(on_mkl, 1),
        "peers": {each["peer"]: round(each["seconds"], 1) for each in peers},
    }
    return [Result("probing_vs_batched", seconds, best["peer"], best["seconds"], details)]
