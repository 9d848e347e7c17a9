"""Probing in two stages against the full sweep: the time saved, and the share of the judge's selections kept.

The threshold was chosen on the demo's features. These come from SAEs of other layers and another seed, and from all
ranks, as when every candidate is probed.
"""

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

LAYERS, A_TRAIT, TOKENS, LEAST_MOVE = (13, 17), 10, 40, 0.75
TRAITS = ("Openness", "Conscientiousness", "Extraversion", "Agreeableness", "Neuroticism")


def run() -> list[Result]:
    engine, embedder = load_engine(MODEL, device="cpu"), Embedder("sentence-transformers/all-MiniLM-L6-v2")
    sweep = partial(response_families, engine, max_new_tokens=TOKENS)

    def texts_of(rows: list[dict[str, str]]) -> list[tuple[str, str]]:
        return [(f"{row['clause']} {row['high']}", f"{row['clause']} {row['low']}") for row in rows]

    trained = train_saes(engine, texts_of(starter.rows("pairs.csv")), LAYERS, TrainingConfig(seed=1))
    saes = {sae.layer: sae for sae, _ in trained}
    full_s = staged_s = 0.0
    counts = dict.fromkeys(("candidates", "selected", "kept", "families", "swept"), 0)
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
        moves = partial(judge.moves, least=LEAST_MOVE)
        seconds, staged = timed(partial(staged_families, sweep, probes, PAPER_ALPHAS, moves), repeats=1)
        staged_s += seconds
        swept = [len(each) == len(PAPER_ALPHAS) for each in staged]
        if any(list(own.values()) != whole for own, whole, done in zip(staged, full, swept, strict=True) if done):
            raise SystemExit("A family's replies differ between the two ways, in float32.")
        verdicts = judge.judge(PAPER_ALPHAS, [[reply.text for reply in family] for family in full])
        for feature in chunks(zip(verdicts, swept, strict=True), len(questions)):
            shifting = [done for verdict, done in feature if verdict.finding == Finding.SHIFT]
            found_here = (1, bool(shifting), any(shifting), len(feature), sum(done for _, done in feature))
            counts = {name: total + more for (name, total), more in zip(counts.items(), found_here, strict=True)}
    return [Result("staged_probing", staged_s, "Triad's full sweep", full_s, counts)]
