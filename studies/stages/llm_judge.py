from collections.abc import Sequence

from accounts.models import Study
from pipeline.judges.llm import family_verdict, listed
from pipeline.judges.verdicts import FamilyVerdict
from pipeline.llm.answers import Judgement
from studies.features.judging import AnyJudge
from studies.features.models import ResponseFamily
from studies.llm.asking import Query, ask
from studies.llm.params import LlmParams
from studies.llm.prompts import prompt_hash
from studies.llm.roles import JUDGE
from workers.attempt import Attempt
from workers.stages import Job, Json, register
from workers.workload import Workload


@register
class LlmJudge(AnyJudge[LlmParams]):
    name = "llm_judge"
    title = "Judge with an LLM"
    description = "The paper's judge, in place of the local one: an LLM reads each response family."
    params = LlmParams
    order = 51

    def hashes(self, job: Job[LlmParams]) -> dict[str, str]:
        return super().hashes(job) | prompt_hash(job.study, JUDGE)

    def workload(self, study: Study, params: LlmParams, known: Json) -> Workload:
        return Workload(f"{known['candidates']:,} candidates. The time that the LLM takes is not counted")

    def findings(
        self, job: Job[LlmParams], attempt: Attempt, families: Sequence[ResponseFamily]
    ) -> list[FamilyVerdict]:
        trait = attempt.spec["description"]
        values = {"trait": trait["name"]} | {name: trait[name] for name in ("definition", "high", "low")}
        queries = [
            Query[Judgement](
                f"{'Random direction for ' if each.candidate.control else ''}{each.candidate}: {each.question.text}",
                values | {"question": each.question.text, "replies": listed([one["text"] for one in each.replies])},
            )
            for each in families
        ]
        return [family_verdict(answer) for answer in ask(attempt, job.params, JUDGE, queries)]
