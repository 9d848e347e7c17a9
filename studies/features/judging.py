"""What the two judges share."""

from abc import abstractmethod
from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING

from django.db.models import Model, QuerySet

from accounts.memo import kept_while
from pipeline.digest import digest
from pipeline.judges import verdicts as said
from pipeline.judges.verdicts import Finding, orientation
from studies import resources
from studies.corpus.models import ContrastPair, Trait
from studies.features.audit import audit_content, by_candidate
from studies.features.models import FamilyVerdict, ResponseFamily, Verdict
from workers.attempt import Attempt
from workers.current import run_stamp
from workers.models import Run
from workers.stages import Job, Json, Output, P, Part, Stage, totals_of

if TYPE_CHECKING:
    from pipeline.judges.local import LocalJudge


@kept_while(run_stamp)
def _probed_traits(probed: Run) -> list[int]:
    return list(probed.families.order_by().values_list("candidate__trait", flat=True).distinct())


class AnyJudge(Stage[P]):
    """A shard for each trait, whose findings on families add up to verdicts."""

    needs = ("families",)
    section = "Person"
    makes = "verdicts"
    results = "features"

    @abstractmethod
    def findings(self, job: Job[P], attempt: Attempt, families: Sequence[ResponseFamily]) -> list[said.FamilyVerdict]:
        """One for each family. Random directions are among them, and must not be told apart."""

    def hashes(self, job: Job[P]) -> dict[str, str]:
        return {"trait descriptions": digest([trait.description() for trait in self._traits(job)])}

    def split(self, job: Job[P]) -> list[Part]:
        return [Part(each.name, {"trait": each.pk, "description": each.description()}) for each in self._traits(job)]

    def _traits(self, job: Job[P]) -> QuerySet[Trait]:
        return Trait.objects.filter(pk__in=_probed_traits(job.inputs["families"]))

    def compute(self, job: Job[P], attempt: Attempt) -> Output:
        trait, probed = attempt.spec["description"], job.inputs["families"].families
        every = list(probed.filter(candidate__trait=attempt.spec["trait"]).select_related("candidate__sae", "question"))
        alphas = job.inputs["families"].params["alphas"]
        findings = {family.pk: cut for family in every if (cut := _not_to_be_judged(family, alphas))}
        whole = [family for family in every if family.pk not in findings]
        findings |= zip([family.pk for family in whole], self.findings(job, attempt, whole), strict=True)

        verdicts: list[Model] = []
        details: list[Model] = []
        counts = Counter[str]()
        for families in by_candidate(every).values():
            candidate, found = families[0].candidate, [findings[family.pk] for family in families]
            kinds = Counter(each.finding for each in found)
            verdict = Verdict(
                run=attempt.run,
                candidate=candidate,
                selected=kinds[Finding.SHIFT] > 0,
                shifts=kinds[Finding.SHIFT],
                unparsed=0 if kinds[Finding.SHIFT] else kinds[Finding.UNPARSED],
                orientation=orientation(found, 1 if candidate.difference > 0 else -1),
                trait=trait,
                content_hash=digest(audit_content(trait, families)),
            )
            verdicts.append(verdict)
            details += [
                FamilyVerdict(verdict=verdict, family=family, **vars(each))
                for family, each in zip(families, found, strict=True)
            ]
            prefix = "controls_" if candidate.control else ""
            counts["controls" if candidate.control else "judged"] += 1
            counts[f"{prefix}selected"] += verdict.selected
            counts[f"{prefix}unparsed"] += bool(verdict.unparsed)
            counts["families_unparsed"] += kinds[Finding.UNPARSED]
            counts["families_invalid"] += kinds[Finding.INVALID]
        return Output([*verdicts, *details], counts)

    def conclude(self, job: Job[P], summaries: list[Json]) -> Json:
        names = ("judged", "selected", "unparsed", "controls", "controls_selected", "controls_unparsed")
        totals = totals_of(summaries, (*names, "families_unparsed", "families_invalid"))
        headline = "The judge kept {selected:,} of {judged:,} candidates"
        headline += ", and {controls_selected:,} of {controls:,} random directions." if totals["controls"] else "."
        if totals["families_unparsed"]:
            headline += (
                " Its reply is unparsed on {families_unparsed:,} families, which leaves {unparsed:,} candidates and "
                "{controls_unparsed:,} random directions neither kept nor rejected."
            )
        if totals["families_invalid"]:
            headline += " {families_invalid:,} families are invalid: a reply was cut off in its thinking."
        return totals | {"headline": headline.format(**totals)}


def _not_to_be_judged(family: ResponseFamily, alphas: Sequence[float]) -> said.FamilyVerdict | None:
    for alpha, reply in zip(family.alphas, family.replies, strict=True):
        if reply.get("cut_in_thinking"):
            return said.FamilyVerdict(Finding.INVALID, f"The reply at alpha {alpha:g} was cut off in its thinking.")
    if family.alphas != alphas:
        return said.FamilyVerdict(Finding.NO_SHIFT, "The extreme alphas moved the reply too little to try the others.")
    return None


def local_judge(attempt: Attempt, embedder: str, pairs: Sequence[int], **criteria: float) -> "LocalJudge":
    from pipeline.judges.local import Criteria, LocalJudge

    found = ContrastPair.objects.in_bulk(pairs).values()
    high, low = [pair.high for pair in found], [pair.low for pair in found]
    return LocalJudge(resources.embedder(attempt, embedder), high, low, Criteria(**criteria))
