import math
from collections.abc import Sequence

from pydantic import Field

from accounts.models import Study
from pipeline.errors import TriadError
from pipeline.judges import verdicts as said
from studies.features.evidence import pairs_read
from studies.features.judging import AnyJudge, local_judge
from studies.features.models import ResponseFamily
from studies.stage_params import EMBEDDER
from workers.attempt import Attempt
from workers.current import ancestry
from workers.params import Params
from workers.stages import Job, Json, Part, register
from workers.workload import Workload

FAMILIES_PER_STEP = 24


class JudgeParams(Params):
    embedder: str = Field(
        EMBEDDER,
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
class Judge(AnyJudge[JudgeParams]):
    name = "judge"
    title = "Judge locally"
    description = (
        "Keeps a feature if, for at least one question, its replies stay coherent and shift steadily between the poles."
    )
    params = JudgeParams
    order = 50
    version = 2

    def workload(self, study: Study, params: JudgeParams, known: Json) -> Workload:
        return Workload(f"{known['candidates']:,} candidates", seconds=5 + known["reply_tokens"] / 5000)

    def split(self, job: Job[JudgeParams]) -> list[Part]:
        probed = job.inputs["families"]
        if (least := 2 / math.factorial(len(probed.params["alphas"]))) > job.params.max_p:
            raise TriadError(
                f"With {len(probed.params['alphas'])} alphas, even a perfect order has p = {least:.2f}, so every "
                "feature would be rejected. Probe with more alphas, or raise the largest p value."
            )
        # The axis comes from the very pairs that retrieved the candidates.
        pairs = pairs_read(ancestry(probed)["candidates"])
        return [Part(each.label, each.spec | {"pairs": pairs[each.spec["trait"]]}) for each in super().split(job)]

    def findings(
        self, job: Job[JudgeParams], attempt: Attempt, families: Sequence[ResponseFamily]
    ) -> list[said.FamilyVerdict]:
        judge = local_judge(attempt, pairs=attempt.spec["pairs"], **job.params.model_dump())
        found: list[said.FamilyVerdict] = []
        for at in range(0, len(families), FAMILIES_PER_STEP):
            replies = [[reply["text"] for reply in each.replies] for each in families[at : at + FAMILIES_PER_STEP]]
            found += judge.judge(job.inputs["families"].params["alphas"], replies)
            attempt.progress(len(found) / len(families))
        return found
