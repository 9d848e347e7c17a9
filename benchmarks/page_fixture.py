"""Fills a study to any size, so that its pages can be timed. All of its data and its raters are simulated.

The stages run for real on a tiny random model. Their candidates, families and verdicts are then copied up to size.

python -m benchmarks.page_fixture SCALE... fills a new TRIAD_HOME with a study at each multiple of the papers' size.
"""

import json
import random
import sys
import tempfile
from copy import copy
from itertools import cycle, islice
from pathlib import Path

import django

django.setup()

from accounts.commands import migrate  # noqa: E402
from accounts.membership import ensure_study  # noqa: E402
from accounts.models import Role, Study  # noqa: E402
from annotation.tasks import FACET_LABELLING, JUDGE_RELIABILITY, NATURALNESS, TRIPLET_VALIDATION, Task  # noqa: E402
from benchmarks import starter  # noqa: E402
from benchmarks.review_fixture import member, simulate_votes  # noqa: E402
from benchmarks.review_items import ADMIN, PASSWORD  # noqa: E402
from pipeline.digest import digest  # noqa: E402
from studies.features.audit import audit_content  # noqa: E402
from studies.features.models import Candidate, FamilyVerdict, ResponseFamily, Verdict  # noqa: E402
from studies.reviews import open_review  # noqa: E402
from studies.setup.data import load_starter  # noqa: E402
from tests.jobs import TINY_PERSONA_CHAIN, finish, load_persona_material, load_test_items, load_text  # noqa: E402
from tests.tiny import save_tiny  # noqa: E402
from workers.models import Run  # noqa: E402

PAIRS, SITUATIONS, CANDIDATES, PERSONAS = 2500, 500, 667, 2000
"""The papers' sizes. A candidate has six families."""
REPLY = "I would stay at home with a book, and perhaps call a friend in the evening to hear how their week has been. "


def load_corpus(study: Study, folder: Path, scale: float) -> None:
    facets = [(row["trait"], row["facet"]) for row in starter.rows("traits.csv") if row["facet"]]
    situations = [
        {"id": f"x{at}", "situation": f"Situation {at}: {REPLY}", "trait": trait, "facet": facet}
        for at, (trait, facet) in enumerate(islice(cycle(facets), round(SITUATIONS * scale)))
    ]
    pairs = [
        {"situation_id": each["id"], "trait": each["trait"], "facet": each["facet"], "clause": f"{at:x}"}
        | {"high": "go!", "low": "no."}
        for at, each in enumerate(islice(cycle(situations), round(PAIRS * scale)))
    ]
    paraphrases = [
        {"original_clause": each["clause"], "clause": each["clause"], "high": "on!", "low": "nay."} for each in pairs
    ]
    questions = [{"trait": trait, "facet": facet, "question": f"{facet}?"} for trait, facet in facets]
    personas = [{"persona": f"p{at * 7919:x}", "type": f"type {at % 4}"} for at in range(round(PERSONAS * scale))]
    load_test_items(study, folder)
    load_persona_material(study, folder)
    load_starter(study, ["socialeval"])
    files = {
        "situations": situations,
        "pairs": pairs,
        "paraphrases": paraphrases,
        "questions": questions,
        "personas": personas,
    }
    for kind, rows in files.items():
        assert not load_text(study, kind, json.dumps(rows), folder, replace=True).problems


def copy_features(judged: Run, count: int) -> None:
    generator = random.Random(0)
    verdicts = list(judged.verdicts.filter(candidate__control=False).select_related("candidate"))
    findings = {each: list(each.families.select_related("family__question")) for each in verdicts}
    made: dict[type, list[object]] = {Candidate: [], ResponseFamily: [], Verdict: [], FamilyVerdict: []}
    for number, original in enumerate(islice(cycle(verdicts), max(0, count - len(verdicts)))):
        candidate, verdict, own = copy(original.candidate), copy(original), [*map(copy, findings[original])]
        candidate.pk, candidate.index, candidate.rank = None, number % 64, 1000 + number
        candidate.high, candidate.low = (generator.randrange(candidate.pairs) for _ in "hl")
        verdict.pk, verdict.candidate, verdict.selected = None, candidate, generator.random() < 0.4
        for finding in own:
            family = copy(finding.family)
            family.pk, family.candidate = None, candidate
            family.replies = [{"text": f"{number} {REPLY * 2}", "ended": True} for _ in family.alphas]
            finding.pk, finding.verdict, finding.family = None, verdict, family
        verdict.content_hash = digest(audit_content(verdict.trait, [each.family for each in own]))
        for row in (candidate, verdict, *own, *(each.family for each in own)):
            made[type(row)].append(row)
    for model, rows in made.items():
        model.objects.bulk_create(rows, 1000)


def fill(study: Study, folder: Path, scale: float, model: str) -> None:
    admin = member(study, f"{ADMIN}-{study.slug}", Role.ADMIN, PASSWORD)
    raters = [member(study, f"simulated-{study.slug}-{number}", Role.REVIEWER) for number in range(3)]

    def review(task: Task) -> None:
        simulate_votes(open_review(study=study, task=task, values={}, by=admin), raters, 3, agree=0.9)

    load_corpus(study, folder, scale)
    review(FACET_LABELLING)
    finish(study, "train_sae", model=model, layers=[1, 2], features=64, k=2, steps=30, max_tokens=2000)
    finish(study, "retrieve", min_difference=0.05, min_rate=0.05, max_q=1)
    finish(study, "probe", top=1, controls=1, max_new_tokens=2)
    finish(study, "characterise", top=1)
    (judged := finish(study, "judge")).verdicts.update(selected=True)
    copy_features(judged, round(CANDIDATES * scale))
    review(JUDGE_RELIABILITY)
    finish(study, "select_features", tried=1)
    finish(study, "situation", max_items=2)
    finish(study, "behaviour", max_items=12)
    fill_personas(study, scale, model)
    review(TRIPLET_VALIDATION)
    review(NATURALNESS)


def fill_personas(study: Study, scale: float, model: str) -> None:
    changes = {
        "extract_personas": {
            "probes": 3,
            "model": model,
            "personas": 20_000,
            "template": "{{persona}}",
            "max_new_tokens": 1,
        },
        "persona_geometry": {"curvature_at": 100},
        "pilot_bst": {"choice_questions": 0, "open_questions": 2, "max_new_tokens": 2, "min_variance": 0},
        "mine_triplets": {"count": max(200, round(10_000 * scale))},
        "compare_distances": {"ablations": False},
        "plan_paths": {"ablations": False},
    }
    for stage, params in TINY_PERSONA_CHAIN.items():
        if stage != "tune_distance":  # its page shows a summary, whatever the size
            finish(study, stage, **params | changes.get(stage, {}))


if __name__ == "__main__":
    migrate()
    with tempfile.TemporaryDirectory() as scratch:
        tiny = save_tiny(Path(django.conf.settings.TRIAD_HOME, "model"))
        for scale in sys.argv[1:]:
            fill(ensure_study(slug=f"times-{scale}".replace(".", "-")), Path(scratch), float(scale), tiny)
