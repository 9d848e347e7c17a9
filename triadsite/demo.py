"""The starter study: its data, its stages' sizes, and its review rounds."""

from typing import Any

from django.db import transaction
from django.db.models import Q

from accounts.membership import ensure_study, invite, open_invitations
from accounts.models import Invitation, Role, Study, User
from annotation.rounds import open_rival, rounds_of, set_closed
from annotation.tasks import FACET_LABELLING, JUDGE_RELIABILITY, NATURALNESS, TRIPLET_VALIDATION
from pipeline.errors import TriadError
from studies.imports.kinds import KINDS
from studies.imports.loading import load
from studies.imports.traits import STARTER
from studies.reviews import open_review
from workers.models import Run

SLUG = "demo"
REVIEWERS = 3
REVIEWED = {"verdicts": JUDGE_RELIABILITY, "triplets": TRIPLET_VALIDATION, "dialogues": NATURALNESS}
FILES = {
    **{kind: f"{kind}.csv" for kind in ("traits", "situations", "pairs", "questions", "paraphrases", "portraits")},
    **{kind: f"{kind}.csv" for kind in ("personas", "probes", "bst_questions", "inventory", "turns")},
    "trait": "trait_test.json",
    "trait_development": "trait_development.json",
    "socialeval": "interpersonal.json",
}

FULL: dict[str, dict[str, Any]] = {
    "train_sae": {},
    "retrieve": {},
    "probe": {"max_new_tokens": 40},
    "judge": {},
    "characterise": {},
    "select_features": {},
    "situation": {"scoring": ["likelihood", "generation"], "generation_items": 2, "max_new_tokens": 40},
    "behaviour": {},
    "extract_personas": {"probes": 4, "max_new_tokens": 20},
    "persona_geometry": {},
    "pilot_bst": {"personas": 50, "choice_questions": 4, "open_questions": 6, "max_new_tokens": 20},
    "answer_bst": {},
    "mine_triplets": {"enough": 2000},
    "compare_distances": {},
    "tune_distance": {},
    "plan_paths": {"high": 3, "low": 3, "random": 2},
    "steer_paths": {"turns": 3, "items": 10, "max_new_tokens": 20},
}
QUICK: dict[str, dict[str, Any]] = {
    "train_sae": {"layers": [15], "steps": 600, "max_tokens": 16_000},
    "retrieve": {"traits": ["Extraversion", "Neuroticism"]},
    "probe": {"top": 2, "controls": 1, "max_new_tokens": 32},
    "judge": {},
    "characterise": {"top": 2},
    "select_features": {},
    "situation": {"doses": [1], "random_directions": 1, "max_items": 10},
    "behaviour": {"max_items": 8},
    "extract_personas": {"personas": 40, "probes": 2, "max_new_tokens": 10, "layers": [14, 16]},
    "persona_geometry": {"neighbours_per_dimension": 1},
    "pilot_bst": {"personas": 30, "choice_questions": 1, "open_questions": 2, "max_new_tokens": 10},
    "answer_bst": {},
    "mine_triplets": {"enough": 100},
    "compare_distances": {},
    "tune_distance": {},
    "plan_paths": {"high": 1, "low": 0, "random": 0, "points": 2, "ablations": False},
    "steer_paths": {"turns": 2, "items": 5, "max_new_tokens": 10},
}


@transaction.atomic
def starter_study(admin: User) -> Study:
    """Made once. After that the study is its users', and what they have changed in it stays."""
    if existing := Study.objects.filter(slug=SLUG).first():
        return existing
    study = ensure_study(slug=SLUG, name="Starter study")
    for kind, name in FILES.items():
        if problems := load(kind=KINDS[kind], path=STARTER / name, slug=SLUG).problems:
            raise TriadError(f"The starter kit's {name} is damaged: {problems[0]['problem']} Install Triad again.")
    open_review(study=study, task=FACET_LABELLING, values={}, by=admin)
    return study


def reviewer_invitations(study: Study, admin: User) -> list[Invitation]:
    """Three links that are still good: those printed before, and new ones for those that were used."""
    unused = list(open_invitations().filter(study=study, role=Role.REVIEWER)[:REVIEWERS])
    return unused + [invite(study=study, role=Role.REVIEWER, by=admin) for _ in range(REVIEWERS - len(unused))]


def put_to_review(run: Run, admin: User) -> None:
    """Opens a round on what the run made, unless that has had one, or an admin has opened a round of another kind."""
    if not (task := REVIEWED.get(run.product)):
        return
    study, rival = run.study, open_rival(run.study, task)
    own = Q(items__content__in=run.verdicts.values("content_hash")) | Q(items__subject__run=run.pk)
    if rounds_of(study).filter(own).exists() or (rival and rival.task != task):
        return
    if rival:
        set_closed(round=rival, closed=True, by=admin)
    open_review(study=study, task=task, values={}, by=admin)
