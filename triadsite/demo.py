"""The starter study: its data, its stages' sizes, and its review rounds."""

from typing import Any

from django.db import transaction

from accounts.membership import ensure_study, invite, open_invitations
from accounts.models import Invitation, Role, Study, User
from annotation.rounds import open_rival, rounds_of, set_closed
from annotation.tasks import FACET_LABELLING, JUDGE_RELIABILITY
from pipeline.errors import TriadError
from studies.imports.kinds import KINDS
from studies.imports.loading import load
from studies.imports.traits import STARTER
from studies.reviews import open_review
from workers.models import Run

SLUG = "demo"
REVIEWERS = 3
FILES = {
    **{kind: f"{kind}.csv" for kind in ("traits", "situations", "pairs", "questions", "paraphrases", "portraits")},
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


def put_to_review(judged: Run, admin: User) -> None:
    """Opens a reliability round on the judged features, unless they have had one or an admin has opened an audit."""
    study, rival = judged.study, open_rival(judged.study, JUDGE_RELIABILITY)
    reviewed = rounds_of(study).filter(items__content__in=judged.verdicts.values("content_hash"))
    if reviewed.exists() or (rival and rival.task != JUDGE_RELIABILITY):
        return
    if rival:
        set_closed(round=rival, closed=True, by=admin)
    open_review(study=study, task=JUDGE_RELIABILITY, values={}, by=admin)
