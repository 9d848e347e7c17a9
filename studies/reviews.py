"""Opens review rounds on a study's own data."""

import math
import random
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from pydantic import Field

from accounts.models import Study, User
from annotation import rounds
from annotation.models import Round
from annotation.tasks import (
    FACET_LABELLING,
    INVALID,
    JUDGE_AUDIT,
    JUDGE_RELIABILITY,
    NATURALNESS,
    TRIPLET_VALIDATION,
    Draft,
    Task,
)
from pipeline.errors import TriadError
from studies.corpus.contents import traits_named
from studies.corpus.gate import gate_of
from studies.corpus.sampling import evenly
from studies.features import audit
from studies.personas import naturalness, triplets
from studies.stage_params import Seed, Traits
from workers.current import current_runs
from workers.params import Params


class RoundParams(Params):
    shown_last = ("lease_minutes", "carry_votes", "seed")
    lease_minutes: int = Field(
        rounds.LEASE_MINUTES,
        title="Minutes that an item is held",
        description="An item left open longer may pass to another reviewer.",
        ge=1,
        le=10_080,
    )
    carry_votes: bool = Field(True, title="Keep earlier votes on items that have not changed")
    seed: Seed = 0

    def admitted(self, study: Study, drafts: list[Draft]) -> list[Draft]:
        """Those that the round speaks for."""
        return drafts

    def sample(self, drafts: list[Draft], generator: random.Random) -> list[Draft]:
        return drafts


class TraitRoundParams(RoundParams):
    traits: Traits = []

    def admitted(self, study: Study, drafts: list[Draft]) -> list[Draft]:
        traits = {trait.name for trait in traits_named(study, self.traits)}
        return [draft for draft in drafts if draft.group in traits]

    def sample(self, drafts: list[Draft], generator: random.Random) -> list[Draft]:
        draw = rounds.per_group(lambda label, available: math.ceil(round(available * self.share(label), 6)))
        return draw(drafts, generator)

    def share(self, system_label: str) -> float:
        """Of the items with this label, how many are drawn."""
        return 1


class TripletParams(RoundParams):
    items: int = Field(200, title="Triplets", description="Drawn at random.", ge=1, le=100_000)

    def sample(self, drafts: list[Draft], generator: random.Random) -> list[Draft]:
        groups: dict[str, list[Draft]] = {}
        for draft in generator.sample(drafts, len(drafts)):
            groups.setdefault(draft.group, []).append(draft)
        return evenly(groups.values())[: self.items]


class DialogueParams(TripletParams):
    items: int = Field(
        100, title="Dialogues", description="Drawn at random, evenly over the methods.", ge=1, le=100_000
    )


class AuditParams(TraitRoundParams):
    rejected_share: float = Field(
        0.25,
        title="Share of the judge's rejections to audit",
        description="Everything that it kept is audited. Without rejections, its misses can't be seen.",
        ge=0,
        le=1,
    )

    def share(self, system_label: str) -> float:
        return self.rejected_share if system_label == INVALID else 1


class ReliabilityParams(TraitRoundParams):
    judged_share: float = Field(
        1,
        title="Share of the judged features to review",
        description="Drawn at random within each trait and verdict.",
        gt=0,
        le=1,
    )

    def share(self, system_label: str) -> float:
        return self.judged_share


def _situations(study: Study) -> list[Draft]:
    if drafts := gate_of(study).drafts():
        return drafts
    raise TriadError("No situation is suggested for a trait yet. Import situations with a trait and a facet, or pairs.")


def _judged_features(study: Study) -> list[Draft]:
    if run := current_runs(study).get("verdicts"):
        return audit.drafts(run)
    raise TriadError("No features have been judged yet. Run the stages up to the judge first.")


@dataclass(frozen=True)
class Review:
    task: Task
    description: str
    params: type[RoundParams]
    drafts: Callable[[Study], list[Draft]]


REVIEWS = {
    review.task.name: review
    for review in (
        Review(
            FACET_LABELLING,
            "Three experts give each situation one facet or none. Two of three keep it.",
            TraitRoundParams,
            _situations,
        ),
        Review(
            JUDGE_AUDIT,
            "One expert checks each feature blind. A doubt, or a disagreement with the judge, goes to a panel "
            "of three others.",
            AuditParams,
            _judged_features,
        ),
        Review(
            JUDGE_RELIABILITY,
            "Three experts judge each feature blind, and discuss those on which they differ. Two of three then decide.",
            ReliabilityParams,
            _judged_features,
        ),
        Review(
            TRIPLET_VALIDATION,
            "Three experts say which of two personas behaves more like a third, blind to the system's answer.",
            TripletParams,
            triplets.drafts,
        ),
        Review(
            NATURALNESS,
            "Three experts rate steered dialogues from 1 to 5, blind to the steering method.",
            DialogueParams,
            naturalness.drafts,
        ),
    )
}


def open_review(*, study: Study, task: Task, values: dict[str, Any], by: User) -> Round:
    review = REVIEWS[task.name]
    params = review.params.parse(values)
    return rounds.open_round(
        study=study,
        task=task,
        drafts=params.admitted(study, review.drafts(study)),
        by=by,
        sample=params.sample,
        lease_minutes=params.lease_minutes,
        carry_votes=params.carry_votes,
        seed=params.seed,
    )
