"""Joins what the stages and the experts have found about each candidate feature."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property

from django.db.models import QuerySet

from accounts.models import Study
from annotation.outcomes import Decision, decisions
from annotation.tasks import JUDGE_AUDIT, JUDGE_RELIABILITY
from studies.corpus.gate import AUDITED, PROVISIONAL, STALE, Gate
from studies.features.audit import judge_label
from studies.features.models import Candidate, ResponseFamily, Verdict
from workers.current import ancestry, why_stale
from workers.models import Run, State

CHAIN = ("candidates", "families", "verdicts")


@dataclass(frozen=True)
class Feature:
    candidate: Candidate
    families: int
    verdict: Verdict | None
    decision: Decision | None
    evidence: "Evidence"

    @property
    def status(self) -> str:
        if self.evidence.stale:
            return STALE
        return AUDITED if self.decision and self.candidate.trait_id in self.evidence.audited_traits else PROVISIONAL

    @property
    def label(self) -> str:
        """Valid or invalid: the experts' word, else the judge's."""
        return self.decision.label if self.decision else judge_label(self.verdict) if self.verdict else ""

    @property
    def label_source(self) -> str:
        return self.decision.source if self.decision else "model" if self.verdict else ""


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
        return Gate(self.study).audited_traits()

    @property
    def candidates(self) -> QuerySet[Candidate]:
        return Candidate.objects.filter(run=self.runs.get("candidates")).select_related("sae", "trait")

    @property
    def families(self) -> QuerySet[ResponseFamily]:
        return ResponseFamily.objects.filter(run=self.runs.get("families"), candidate__control=False)

    def features(self, candidates: QuerySet[Candidate] | None = None) -> list[Feature]:
        decided = decisions(self.study, [JUDGE_AUDIT, JUDGE_RELIABILITY])
        verdicts = {
            each.candidate_id: each for each in Verdict.objects.filter(run=self.runs.get("verdicts")).defer("trait")
        }
        families = Counter(self.families.order_by().values_list("candidate", flat=True))
        found = []
        for candidate in self.candidates if candidates is None else candidates:
            verdict = verdicts.get(candidate.pk)
            decision = decided.get(verdict.content_hash) if verdict else None
            found.append(Feature(candidate, families[candidate.pk], verdict, decision, self))
        return found
