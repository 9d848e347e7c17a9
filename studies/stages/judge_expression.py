from collections import defaultdict
from statistics import fmean

from pydantic import Field

from pipeline.errors import TriadError
from pipeline.llm.answers import Score
from pipeline.llm.parsing import Unparsed
from pipeline.streams import chunks
from studies.llm.asking import Query, ask, outcome_of, tally
from studies.llm.params import LlmParams
from studies.llm.prompts import prompt_hash
from studies.personas.comparison import by_method
from studies.personas.models import Expression
from studies.personas.params import STEERING
from studies.personas.planning import METHODS
from studies.personas.roles import EXPRESSION_JUDGE
from workers.attempt import Attempt
from workers.current import ancestry
from workers.stages import Job, Json, Output, Part, Stage, register

PATHS_PER_SHARD = 40


class ExpressionParams(LlmParams):
    points: int = Field(3, title="Points judged on each path", description="Evenly spread.", ge=1, le=50)


@register
class JudgeExpression(Stage[ExpressionParams]):
    name = "judge_expression"
    title = "Judge trait expression"
    description = (
        "An LLM, blind to the method, scores from 0 to 100 how well each dialogue shows its blend of personas."
    )
    params = ExpressionParams
    needs = ("dialogues",)
    section = STEERING
    order = 164
    optional = True
    makes = "expression scores"
    results = "steering"

    def hashes(self, job: Job[ExpressionParams]) -> dict[str, str]:
        return prompt_hash(job.study, EXPRESSION_JUDGE)

    def split(self, job: Job[ExpressionParams]) -> list[Part]:
        runs = ancestry(job.inputs["dialogues"])
        if runs["persona vectors"].members.filter(persona=None).exists():
            raise TriadError("The judge needs the personas' descriptions, and these vectors were loaded without any.")
        inner, wanted = runs["paths"].params["points"], job.params.points
        points = sorted({1 + int(inner * (at + 0.5) / wanted) for at in range(wanted)})
        shards = chunks(runs["paths"].paths.filter(method__in=METHODS).values_list("pk", flat=True), PATHS_PER_SHARD)
        return [
            Part(f"Paths, part {at}", {"paths": keys, "points": points}, len(keys)) for at, keys in enumerate(shards, 1)
        ]

    def compute(self, job: Job[ExpressionParams], attempt: Attempt) -> Output:
        spoken = job.inputs["dialogues"]
        dialogues = list(
            spoken.dialogues.filter(path__in=attempt.spec["paths"], point__in=attempt.spec["points"]).select_related(
                "path"
            )
        )
        texts = dict(ancestry(spoken)["persona vectors"].members.values_list("number", "persona__text"))
        queries = [
            Query[Score](
                f"From persona {each.path.start} to {each.path.end}, {each.path.method}, point {each.point}",
                {"first": texts[each.path.start], "second": texts[each.path.end], "share": f"{each.share:.0%}"}
                | {"dialogue": "\n".join(map("User: {}\nModel: {}".format, spoken.summary["turns"], each.replies))},
            )
            for each in dialogues
        ]
        answers, rows, given = ask(attempt, job.params, EXPRESSION_JUDGE, queries), [], defaultdict(list)
        for dialogue, answer in zip(dialogues, answers, strict=True):
            rows.append(Expression(run=attempt.run, dialogue=dialogue))
            if not isinstance(answer, Unparsed):
                rows[-1].score = answer.score
                given[dialogue.path].append(answer.score)
        paths = [
            {"pair": [path.start, path.end], "group": path.group, "method": path.method, "expression": fmean(scores)}
            for path, scores in given.items()
        ]
        return Output(rows, tally(answers) | {"paths": paths})

    def conclude(self, job: Job[ExpressionParams], summaries: list[Json]) -> Json:
        paths = [path for each in summaries for path in each["paths"]]
        by_name = {name: [each["expression"] for each in paths if each["method"] == name] for name in METHODS}
        means = ", ".join(f"{name} {fmean(scores):.0f}" for name, scores in by_name.items() if scores)
        return outcome_of(summaries, f"Mean scores: {means}.") | {
            "table": list(by_method(paths, ["expression"], job.params.seed))
        }
