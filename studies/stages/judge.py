import math
from collections import Counter

from django.db.models import Model
from pydantic import Field

from pipeline.digest import digest
from pipeline.errors import TriadError
from pipeline.judges.verdicts import Finding, orientation
from studies import resources
from studies.corpus.models import ContrastPair, Trait
from studies.features.audit import audit_content, by_candidate
from studies.features.models import FamilyVerdict, Verdict
from workers.attempt import Attempt
from workers.current import ancestry
from workers.params import Params
from workers.stages import Job, Json, Output, Part, Stage, register


class JudgeParams(Params):
    embedder: str = Field(
        "sentence-transformers/all-MiniLM-L6-v2",
        title="Embedding model",
        description="It must know the language of the replies.",
        min_length=1,
        max_length=250,
    )
    max_p: float = Field(
        0.05,
        title="Largest p value",
        description="Of the rank correlation between alpha and the replies' scores.",
        gt=0,
        le=1,
    )
    min_shift: float = Field(
        0.25,
        title="Least shift",
        description="From the lowest alpha to the highest. 1 is the gap between the pairs' two poles.",
        ge=0,
    )
    max_repetition: float = Field(
        0.3, title="Most repetition", description="The share of a reply's token triples that may repeat.", ge=0, le=1
    )


@register
class Judge(Stage[JudgeParams]):
    name = "judge"
    title = "Judge locally"
    description = (
        "Keeps a feature if, for at least one question, its replies stay coherent and shift steadily between the poles."
    )
    params = JudgeParams
    needs = ("families",)
    section = "Person"
    order = 50
    makes = "verdicts"
    results = "features"

    def hashes(self, job: Job[JudgeParams]) -> dict[str, str]:
        traits = Trait.objects.filter(pk__in=job.inputs["families"].families.values("candidate__trait"))
        return {"trait descriptions": digest([trait.description() for trait in traits])}

    def split(self, job: Job[JudgeParams]) -> list[Part]:
        probed = job.inputs["families"]
        if (least := 2 / math.factorial(len(probed.params["alphas"]))) > job.params.max_p:
            raise TriadError(
                f"With {len(probed.params['alphas'])} alphas, even a perfect order has p = {least:.2f}, so every "
                "feature would be rejected. Probe with more alphas, or raise the largest p value."
            )
        # The axis comes from the very pairs that retrieved the candidates.
        pairs = {
            spec["trait"]: spec["pairs"]
            for spec in ancestry(probed)["candidates"].shards.values_list("spec", flat=True)
        }
        traits = Trait.objects.filter(pk__in=probed.families.values("candidate__trait"))
        return [
            Part(each.name, {"trait": each.pk, "description": each.description(), "pairs": pairs[each.pk]})
            for each in traits
        ]

    def compute(self, job: Job[JudgeParams], attempt: Attempt) -> Output:
        from pipeline.judges.local import Criteria, LocalJudge

        spec, probed = attempt.spec, job.inputs["families"]
        pairs = ContrastPair.objects.in_bulk(spec["pairs"]).values()
        judge = LocalJudge(
            resources.embedder(attempt, job.params.embedder),
            [pair.high for pair in pairs],
            [pair.low for pair in pairs],
            Criteria(**job.params.model_dump(exclude={"embedder"})),
        )
        groups = by_candidate(
            list(probed.families.filter(candidate__trait=spec["trait"]).select_related("candidate", "question"))
        )
        verdicts: list[Verdict] = []
        details: list[Model] = []
        for families in groups.values():
            candidate = families[0].candidate
            found = judge.judge(
                probed.params["alphas"], [[reply["text"] for reply in each.replies] for each in families]
            )
            shifts = sum(each.finding == Finding.SHIFT for each in found)
            verdict = Verdict(
                run=attempt.run,
                candidate=candidate,
                selected=shifts > 0,
                shifts=shifts,
                orientation=orientation(found, 1 if candidate.difference > 0 else -1),
                trait=spec["description"],
                content_hash=digest(audit_content(spec["description"], families)),
            )
            verdicts.append(verdict)
            details += [
                FamilyVerdict(verdict=verdict, family=family, **vars(each))
                for family, each in zip(families, found, strict=True)
            ]
            attempt.progress(len(verdicts) / len(groups))
        counts = Counter((each.candidate.control, each.selected) for each in verdicts)
        summary = {"selected": counts[False, True], "judged": counts[False, True] + counts[False, False]}
        summary |= {"controls_selected": counts[True, True], "controls": counts[True, True] + counts[True, False]}
        return Output([*verdicts, *details], summary)

    def conclude(self, job: Job[JudgeParams], summaries: list[Json]) -> Json:
        totals = {name: sum(summary[name] for summary in summaries) for name in summaries[0]}
        headline = f"The judge kept {totals['selected']:,} of {totals['judged']:,} candidates"
        chance = f", and {totals['controls_selected']:,} of {totals['controls']:,} random directions"
        return totals | {"headline": headline + (chance if totals["controls"] else "") + "."}
