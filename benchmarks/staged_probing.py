"""Probing in two stages against the full sweep: the time saved, and the share of the judge's selections kept.

The thresholds were chosen on the demo's features. These come from SAEs of other layers and another seed, and from all
ranks, as when every candidate is probed.
"""

from collections import Counter
from functools import partial

from benchmarks import starter
from benchmarks.harness import MODEL, Result, timed
from pipeline.contrast import Thresholds, find_candidates
from pipeline.embedding import Embedder
from pipeline.engine import load_engine
from pipeline.judges.local import Criteria, LocalJudge
from pipeline.judges.verdicts import Finding
from pipeline.probing import PAPER_ALPHAS, Probe, response_families, staged_families
from pipeline.retrieval import pooled_activations
from pipeline.sae import TrainingConfig, train_saes
from pipeline.streams import chunks

LAYERS, A_TRAIT, TOKENS = (14, 16), 10, 40
LEAST_MOVES = {"staged_probing": 0.4, "staged_probing_strict": 0.75}
TRAITS = ("Openness", "Conscientiousness", "Extraversion", "Agreeableness", "Neuroticism")


def run() -> list[Result]:
    engine, embedder = load_engine(MODEL, device="cpu"), Embedder("sentence-transformers/all-MiniLM-L6-v2")
    sweep = partial(response_families, engine, max_new_tokens=TOKENS)

    def texts_of(rows: list[dict[str, str]]) -> list[tuple[str, str]]:
        return [(f"{row['clause']} {row['high']}", f"{row['clause']} {row['low']}") for row in rows]

    trained = train_saes(engine, texts_of(starter.rows("pairs.csv")), LAYERS, TrainingConfig(seed=2))
    saes = {sae.layer: sae for sae, _ in trained}
    full_s, staged_s = 0.0, dict.fromkeys(LEAST_MOVES, 0.0)
    counts = {name: Counter[str]() for name in LEAST_MOVES}
    for trait in TRAITS:
        pairs = starter.rows("pairs.csv", trait)
        questions = [row["question"] for row in starter.rows("questions.csv", trait)]
        pooled = pooled_activations(engine, list(saes.values()), [text for pair in texts_of(pairs) for text in pair])
        found = find_candidates(dict(zip(saes, pooled, strict=True)), [row["facet"] for row in pairs], Thresholds())
        chosen = [found[at * len(found) // A_TRAIT] for at in range(A_TRAIT)] if len(found) > A_TRAIT else found
        vectors = [(each.layer, saes[each.layer].steering_vector(each.index)) for each in chosen]
        if not (probes := [Probe(layer, vector, question) for layer, vector in vectors for question in questions]):
            continue
        judge = LocalJudge(embedder, [row["high"] for row in pairs], [row["low"] for row in pairs], Criteria())
        seconds, full = timed(partial(sweep, probes), repeats=1)
        full_s += seconds
        verdicts = judge.judge(PAPER_ALPHAS, [[reply.text for reply in family] for family in full])
        for name, least in LEAST_MOVES.items():
            moves = partial(judge.moves, least=least)
            seconds, staged = timed(partial(staged_families, sweep, probes, PAPER_ALPHAS, moves), repeats=1)
            staged_s[name] += seconds
            swept = [len(each) == len(PAPER_ALPHAS) for each in staged]
            if any(list(own.values()) != whole for own, whole, done in zip(staged, full, swept, strict=True) if done):
                raise SystemExit("A family's replies differ between the two ways, in float32.")
            counts[name].update(families=len(swept), swept=sum(swept))
            for feature in chunks(zip(verdicts, swept, strict=True), len(questions)):
                shifting = [done for verdict, done in feature if verdict.finding == Finding.SHIFT]
                counts[name].update(candidates=1, selected=int(bool(shifting)), kept=int(any(shifting)))
    return [
        Result(name, staged_s[name], "Triad's full sweep", full_s, {"min_move": least, **counts[name]})
        for name, least in LEAST_MOVES.items()
    ]
