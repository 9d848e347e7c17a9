"""Persona vectors in both poolings, against batched `generate` and then a forward pass over prompt and reply."""

import numpy as np
import torch

from benchmarks import starter
from benchmarks.harness import HARD, MODEL, Result, require_equal, run_peer, timed
from pipeline.engine import load_engine
from pipeline.personas.asking import Speech
from pipeline.personas.extraction import extract

LAYERS, PROBES, TOKENS = (12, 14, 16, 18, 20), 8, 24
PROFILE_CHARACTERS = 3400  # CoSER's run from 2,200 to 5,200


def run() -> list[Result]:
    engine, personas = load_engine(MODEL, device="cpu", dtype="float32"), starter.rows("personas.csv")
    probes = [row["probe"] for row in starter.rows("probes.csv")[:PROBES]]
    stories = " ".join(row["persona"] for row in personas if row["type"] == "literary")
    workloads = {
        "persona_extraction": [row["persona"] for row in personas if row["type"] != "literary"][:32],
        "persona_extraction_long": [stories[at * PROFILE_CHARACTERS :][:PROFILE_CHARACTERS] for at in range(3)],
    }
    if HARD:
        workloads = {"persona_extraction": starter.uneven(workloads["persona_extraction"][:12], 16)}
    results = []
    for name, texts in workloads.items():
        systems = [f"You are this person: {text}" for text in texts]
        seconds, found = timed(lambda: extract(engine, systems, probes, LAYERS, Speech(TOKENS)))  # noqa: B023
        workload = {"systems": systems, "probes": probes, "layers": LAYERS, "tokens": TOKENS}
        peer = run_peer("transformers", "persona_extraction", workload | {"threads": torch.get_num_threads()})
        require_equal("The replies", [reply.text for said in found.replies for reply in said], peer["replies"])
        error = float(np.abs(found.vectors - peer["vectors"]).max() / np.abs(found.vectors).max())
        require_equal("The vectors", error < 1e-3, True)
        details = {"personas": len(systems), "probes": PROBES, "equal": True, "largest_relative_error": error}
        results.append(Result(name, seconds, peer["peer"], peer["seconds"], details))
    return results
