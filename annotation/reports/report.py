"""Chooses the figures that a round's task calls for."""

from collections.abc import Iterator

from django.db.models import Q

from accounts.memo import kept_while
from accounts.models import Role, User
from annotation.models import Round
from annotation.outcomes import history_stamp
from annotation.reports import experts, system
from annotation.reports.data import RoundData
from annotation.reports.experts import Namer
from annotation.reports.figure import Figure
from annotation.tasks import JUDGE_AUDIT, JUDGE_RELIABILITY, Discussion

METHOD = (
    "Each reviewer's last blind vote counts; gold items, skips and the system's labels do not. Krippendorff's alpha "
    "is nominal, but ordinal for ratings from 1 to 5. Intervals are 95% BCa bootstrap intervals over items. "
    "They need eight items, which must not all be alike."
)


def pseudonym(user_id: int) -> str:
    return f"reviewer-{user_id}"


def namer(role: str) -> Namer:
    """Admins see who voted. Analysts see pseudonyms."""
    return dict(User.objects.values_list("pk", "username")).__getitem__ if role == Role.ADMIN else pseudonym


def overview(data: RoundData, group: str) -> Iterator[Figure]:
    task = data.round.task
    if task.seats > 1:
        yield from experts.agreement(data, group)
    if task.discussion != Discussion.NEVER:
        yield from experts.discussion(data, group)
    if task in (JUDGE_AUDIT, JUDGE_RELIABILITY):
        yield from system.judge(data, group)
    elif task.level != "nominal":
        yield from experts.mean_rating(data, group)
    elif not data.round.parent_id:  # a panel sees only the judge's doubtful cases, which say nothing of it in general
        yield from system.matches(data, group)


@kept_while(lambda round: history_stamp(Round.objects.filter(Q(pk=round.pk) | Q(parent=round))), 32)
def round_overview(round: Round) -> list[Figure]:
    return overviews(RoundData(round))


def overviews(data: RoundData) -> list[Figure]:
    """For all groups pooled, and for each."""
    figures = [figure for group in ["", *data.groups] for figure in overview(data, group)]
    return [*figures, *(experts.mean_kappa(figures) if data.round.task.grouped_by == "trait" else ())]


def all_figures(round: Round, name: Namer) -> list[Figure]:
    data = RoundData(round)
    parts = (experts.reviewers, experts.pairs)
    people = (figure for group in ["", *data.groups] for part in parts for figure in part(data, group, name))
    return [*overviews(data), *people]


def as_json(round: Round, name: Namer) -> dict[str, object]:
    figures = [figure.as_row() for figure in all_figures(round, name)]
    return {"round": round.pk, "task": round.task_name, "seed": round.seed, "method": METHOD, "figures": figures}
