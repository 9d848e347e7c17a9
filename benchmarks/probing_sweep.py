"""4 features x 7 alphas x 6 questions x 32 tokens, against steering-vectors looped over feature and alpha."""

import torch

from benchmarks import starter
from benchmarks.harness import HARD, MODEL, Result, require_equal, run_peer, timed
from pipeline.engine import load_engine
from pipeline.probing import PAPER_ALPHAS, Probe, response_families

LAYERS = (12, 15, 15, 18)
NORM = 40  # about phi of the demo's features
TOKENS = 32


def random_features(width: int) -> list[tuple[int, torch.Tensor]]:
    directions = torch.randn(len(LAYERS), width, generator=torch.Generator().manual_seed(0))
    return list(zip(LAYERS, NORM * torch.nn.functional.normalize(directions), strict=True))


def run() -> list[Result]:
    engine = load_engine(MODEL, device="cpu", dtype="float32")
    questions = [row["question"] for row in starter.rows("questions.csv", "Extraversion")]
    features = random_features(engine.width)
    if HARD:
        features, questions = features[:1], starter.uneven(questions)
    probes = [Probe(layer, vector, question) for layer, vector in features for question in questions]
    seconds, families = timed(lambda: response_families(engine, probes, max_new_tokens=TOKENS))
    peer = run_peer(
        "steering-vectors",
        "probing_sweep",
        {
            "threads": torch.get_num_threads(),
            "features": [(layer, vector.tolist()) for layer, vector in features],
            "alphas": PAPER_ALPHAS,
            "questions": questions,
            "tokens": TOKENS,
        },
    )
    require_equal("The replies", [[reply.text for reply in family] for family in families], peer["families"])
    details = {"replies": len(probes) * len(PAPER_ALPHAS), "equal": True, "threads": torch.get_num_threads()}
    return [Result("probing_sweep", seconds, peer["peer"], peer["seconds"], details)]
