"""Runs stages inside the test's own process, through the same claim and commit as a worker."""

import json

from studies.imports.kinds import KINDS
from studies.imports.loading import load
from studies.imports.traits import STARTER
from workers.execution import execute
from workers.models import Shard, State
from workers.runs import start_run


def drain():
    while shard := Shard.objects.filter(state=State.QUEUED).first():
        execute(shard.pk, "cpu")


def run_stage(study, stage, **params):
    run = start_run(study=study, stage=stage, params=params, by=None)
    drain()
    run.refresh_from_db()
    return run


def finish(study, stage, **params):
    run = run_stage(study, stage, **params)
    assert run.state == State.DONE, run.error
    return run


def load_text(study, kind, text, folder, **options):
    path = folder / f"{kind}.csv"
    path.write_text(text, encoding="utf-8")
    return load(kind=KINDS[kind], path=path, slug=study.slug, **options)


def load_small_corpus(study, folder):
    """Every fifth starter pair, and two questions, of Extraversion and Neuroticism."""
    for kind, step in (("situations", 1), ("pairs", 5), ("questions", 3)):
        header, *lines = (STARTER / f"{kind}.csv").read_text(encoding="utf-8").splitlines()
        lines = [line for line in lines if "Extraversion," in line or "Neuroticism," in line][::step]
        assert not load_text(study, kind, "\n".join([header, *lines]), folder).problems


def load_test_items(study, folder):
    """Three test items and two development items a trait, and four interpersonal items."""
    for kind, name, chosen in (
        ("trait", "trait_test.json", slice(None, None, 10)),
        ("trait_development", "trait_development.json", slice(None, None, 5)),
        ("socialeval", "interpersonal.json", slice(4)),
    ):
        records = json.loads((STARTER / name).read_text(encoding="utf-8"))[chosen]
        assert not load_text(study, kind, json.dumps(records), folder).problems


TINY_CHAIN = {
    "train_sae": {"layers": [1, 2], "features": 64, "k": 2, "steps": 30},
    "retrieve": {"min_difference": 0.05, "min_rate": 0.05, "max_q": 1},
    "probe": {"top": 2, "controls": 1, "max_new_tokens": 6},
    "judge": {},
}


def run_tiny_chain(study, model, up_to="judge"):
    """The Person stages on a tiny random model, with thresholds that let noise through."""
    runs = {}
    for stage, params in TINY_CHAIN.items():
        runs[stage] = finish(study, stage, **params, **({"model": model} if stage == "train_sae" else {}))
        if stage == up_to:
            break
    return runs


TINY_PERSONA_CHAIN = {
    "extract_personas": {"personas": 44, "probes": 2, "layers": [1, 2], "other_layers": [0], "max_new_tokens": 3},
    "persona_geometry": {"neighbours_per_dimension": 1},
    "pilot_bst": {"personas": 30, "choice_questions": 2, "open_questions": 2, "max_new_tokens": 4, "min_entropy": 0.1},
    "answer_bst": {},
    "mine_triplets": {"enough": 100, "count": 200},
    "compare_distances": {},
    "tune_distance": {},
    "plan_paths": {"high": 1, "low": 1, "random": 0, "points": 2},
    "steer_paths": {"turns": 2, "items": 2, "max_new_tokens": 4},
}


def load_persona_material(study, folder):
    """Short texts, since a tiny model reads a byte at a time."""
    personas = [f"{'xyz'[at % 3]} person {at * 7919:x},{'literary' if at % 4 == 0 else 'values'}" for at in range(60)]
    for kind, lines in {
        "personas": ["persona,type", *personas],
        "probes": ["probe", "Why?", "What now?", "And then?"],
        "bst_questions": [
            "construct,question,a,b,c",
            "Risk,Go?,Yes,No,Later",
            "Style,Say?,Hi,Bye,Hm",
            "Risk,How?",
            "Style,Who?",
            "Style,why?",
        ],
        "inventory": ["item,trait,keyed", "I talk.,E,plus", "I fret.,N,plus", "I hide.,E,minus"],
        "turns": ["turn", "Hello.", "Go on."],
    }.items():
        assert not load_text(study, kind, "\n".join(lines), folder).problems


def run_tiny_persona_chain(study, model, up_to="steer_paths"):
    runs = {}
    for stage, params in TINY_PERSONA_CHAIN.items():
        runs[stage] = finish(study, stage, **params, **({"model": model} if stage == "extract_personas" else {}))
        if stage == up_to:
            break
    return runs
