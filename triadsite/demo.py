"""The starter study: its data, its stages' sizes, and its review rounds."""

from django.db import transaction
from django.db.models import Q

from accounts.membership import ensure_study, invite, open_invitations
from accounts.models import Invitation, Role, Study, User
from annotation.rounds import open_rival, rounds_of, set_closed
from annotation.tasks import FACET_LABELLING, JUDGE_RELIABILITY, NATURALNESS, TRIPLET_VALIDATION
from studies.reviews import open_review
from studies.setup import presets
from studies.setup.data import load_starter
from workers.models import Plan, Run

SLUG = "demo"
REVIEWERS = 3
REVIEWED = {"verdicts": JUDGE_RELIABILITY, "triplets": TRIPLET_VALIDATION, "dialogues": NATURALNESS}
FULL = presets.SMALL
QUICK = presets.QUICK | {"retrieve": {"traits": ["Extraversion", "Neuroticism"]}}


@transaction.atomic
def starter_study(admin: User) -> Study:
    """Made once. After that the study is its users', and what they have changed in it stays."""
    if existing := Study.objects.filter(slug=SLUG).first():
        return existing
    study = ensure_study(slug=SLUG, name="Starter study")
    Plan.objects.create(study=study, steps=FULL)
    load_starter(study)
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
