from functools import partial

from pydantic import Field

from pipeline.llm.answers import SituationalQuestions
from pipeline.llm.parsing import Unparsed
from studies.corpus.building import written
from studies.llm.asking import Query, ask, outcome_of, tally
from studies.llm.params import LlmParams
from studies.llm.prompts import prompt_hash
from studies.personas.material import BstQuestion
from studies.personas.params import SIMILARITY
from studies.personas.roles import BST_WRITER, CONSTRUCTS
from workers.attempt import Attempt
from workers.stages import Job, Json, Output, Part, Stage, register, totals_of

KINDS = {
    "choice": "Give each four short first-person options, alike in length, which take four different stands.",
    "open": "They are open questions: leave their options empty.",
}


class WriteParams(LlmParams):
    choice_questions: int = Field(10, title="Forced-choice questions per construct", ge=0, le=50)
    open_questions: int = Field(20, title="Open questions per construct", ge=0, le=50)


def _check(kind: str, answer: SituationalQuestions) -> None:
    # With two options, no question could pass the pilot.
    if kind == "choice" and any(len(set(each.options)) < max(3, len(each.options)) for each in answer.questions):
        raise Unparsed("A forced-choice question needs at least three options, all different.")


@register
class WriteBst(Stage[WriteParams]):
    name = "write_bst"
    title = "Write BST questions"
    description = "An LLM writes forced-choice and open questions on six constructs. They join any that were imported."
    params = WriteParams
    section = SIMILARITY
    order = 125
    optional = True
    makes = "BST questions"
    results = "bst-questions"

    def hashes(self, job: Job[WriteParams]) -> dict[str, str]:
        return prompt_hash(job.study, BST_WRITER)

    def split(self, job: Job[WriteParams]) -> list[Part]:
        counts = {kind: count for kind in KINDS if (count := getattr(job.params, f"{kind}_questions"))}
        return [Part(name, {"construct": name, "counts": counts}) for name in CONSTRUCTS if counts]

    def compute(self, job: Job[WriteParams], attempt: Attempt) -> Output:
        construct, counts, rows = attempt.spec["construct"], attempt.spec["counts"], {}
        about = {"construct": construct, "definition": CONSTRUCTS[construct]}
        queries = [
            Query(
                f"{construct}: {kind} questions",
                about | {"count": str(count), "kind": KINDS[kind]},
                partial(_check, kind),
            )
            for kind, count in counts.items()
        ]
        answers = ask(attempt, job.params, BST_WRITER, queries)
        for (kind, count), answer in zip(counts.items(), answers, strict=True):
            for each in [] if isinstance(answer, Unparsed) else answer.questions[:count]:
                question = BstQuestion(
                    construct=construct, text=each.question, options=each.options if kind == "choice" else []
                )
                rows[question.text] = written(question, attempt, question.text, question.options)
        return Output(list(rows.values()), tally(answers) | {"made": len(rows), "wanted": sum(counts.values())})

    def conclude(self, job: Job[WriteParams], summaries: list[Json]) -> Json:
        made, wanted = totals_of(summaries, ("made", "wanted")).values()
        return outcome_of(summaries, f"{made} questions were written, of {wanted} asked for.")
