"""Joins what the stages and the experts have found about each candidate feature."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from django.db.models import Count, QuerySet

from accounts.memo import kept_while
from accounts.models import Study
from annotation.outcomes import Decision, decisions
from annotation.tasks import JUDGE_AUDIT, JUDGE_RELIABILITY
from studies.corpus.gate import AUDITED, PROVISIONAL, STALE, gate_of
from studies.features.audit import judge_label
from studies.features.models import Candidate, ResponseFamily, Verdict
from workers.current import ancestry, run_stamp, why_stale
from workers.models import Run, State

CHAIN = ("candidates", "families", "verdicts")


@dataclass(frozen=True)
class Feature:
    candidate: Candidate
    verdict: Verdict | None
    evidence: "Evidence"

    @property
    def outline(self) -> "Outline":
        return self.evidence.outlines[self.candidate.pk]

    @property
    def families(self) -> int:
        return self.outline.families

    @property
    def decision(self) -> Decision | None:
        return self.evidence.decided.get(self.outline.content_hash)

    @property
    def status(self) -> str:
        return self.evidence.status(self.outline)

    @property
    def label(self) -> str:
        return self.evidence.label(self.outline)

    @property
    def label_source(self) -> str:
        return self.decision.source if self.decision else "model" if self.verdict else ""


class Outline(NamedTuple):
    """A candidate in few words, so that thousands can be counted, sorted and drawn within one request."""

    key: int
    trait: int
    layer: int
    number: int
    rank: int
    share: float  # the difference between the poles, as a share of the pairs
    families: int
    shifts: int
    judge: str  # its label, or "" if it has not been judged
    content_hash: str


@kept_while(run_stamp)
def _outlines(retrieval: Run, probing: Run | None, judging: Run | None) -> dict[int, Outline]:
    families = dict(
        ResponseFamily.objects.filter(run=probing).order_by().values_list("candidate").annotate(Count("pk"))
    )
    columns = ("candidate", "shifts", "selected", "unparsed", "content_hash")
    judged = {
        key: (shifts, judge_label(selected, unparsed), content)
        for key, shifts, selected, unparsed, content in Verdict.objects.filter(run=judging).values_list(*columns)
    }
    rows = retrieval.candidates.values_list("pk", "trait", "sae__layer", "index", "rank", "high", "low", "pairs")
    return {
        key: Outline(
            key, trait, layer, index, rank, (high - low) / pairs, families.get(key, 0), *judged.get(key, (0, "", ""))
        )
        for key, trait, layer, index, rank, high, low, pairs in rows
    }


class Evidence:
    """One retrieval run with the probing and the judging that followed it.

    It is the line that `run` is on, or else that of the current retrieval.
    """

    def __init__(self, study: Study, run: Run | None = None) -> None:
        self.study, self.runs = study, ancestry(run) if run else {}
        done = study.runs.filter(state=State.DONE).order_by("-chosen_at")
        for earlier, product in zip((None, *CHAIN), CHAIN, strict=False):
            if product not in self.runs and (earlier is None or earlier in self.runs):
                following = {f"inputs__{earlier}": self.runs[earlier].pk} if earlier else {}
                if found := done.filter(product=product, **following).first():
                    self.runs[product] = found

    @cached_property
    def stale(self) -> str:
        return why_stale(self.study, self.runs.values())

    @cached_property
    def audited_traits(self) -> set[int]:
        return gate_of(self.study).audited_traits()

    @property
    def candidates(self) -> QuerySet[Candidate]:
        return Candidate.objects.filter(run=self.runs.get("candidates")).select_related("sae", "trait")

    @property
    def families(self) -> QuerySet[ResponseFamily]:
        return ResponseFamily.objects.filter(run=self.runs.get("families"), candidate__control=False)

    @cached_property
    def outlines(self) -> Mapping[int, Outline]:
        """By id, in the order of trait and rank."""
        return _outlines(*map(self.runs.get, CHAIN)) if "candidates" in self.runs else {}  # type: ignore[arg-type]

    @cached_property
    def decided(self) -> Mapping[str, Decision]:
        return decisions(self.study, [JUDGE_AUDIT, JUDGE_RELIABILITY])

    def label(self, outline: Outline) -> str:
        """Valid or invalid: the experts' word, else the judge's."""
        return decision.label if (decision := self.decided.get(outline.content_hash)) else outline.judge

    def status(self, outline: Outline) -> str:
        if self.stale:
            return STALE
        return AUDITED if outline.content_hash in self.decided and outline.trait in self.audited_traits else PROVISIONAL

    def features(self, keys: Collection[int] | None = None) -> list[Feature]:
        """Those with these ids, in that order, or all."""
        candidates, verdicts = self.candidates, Verdict.objects.filter(run=self.runs.get("verdicts")).defer("trait")
        if keys is not None:
            candidates, verdicts = candidates.filter(pk__in=keys), verdicts.filter(candidate__in=keys)
        found, judged = {each.pk: each for each in candidates}, {each.candidate_id: each for each in verdicts}
        return [Feature(found[key], judged.get(key), self) for key in (found if keys is None else keys) if key in found]


def chosen_in(selection: Run | None) -> set[int]:
    """The ids of the candidates that stand for their traits."""
    return {each["candidate"] for each in selection.summary["features"]} if selection else set()


def pairs_read(retrieval: Run) -> dict[int, list[int]]:
    """By trait."""
    return {spec["trait"]: spec["pairs"] for spec in retrieval.shards.values_list("spec", flat=True)}
