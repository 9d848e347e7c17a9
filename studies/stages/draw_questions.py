from collections import Counter, defaultdict

from pipeline.digest import digest
from pipeline.errors import TriadError
from pipeline.llm.answers import Question
from pipeline.llm.parsing import Unparsed
from studies.corpus.building import CorpusStage, expected, facets_to_cover, kept_situations, written
from studies.corpus.contents import in_use
from studies.corpus.gate import REJECTED, gate_of
from studies.corpus.models import ContrastPair, ProbingQuestion, Suggestion
from studies.corpus.sampling import shuffled
from studies.llm.asking import Query, ask
from studies.llm.params import LlmParams
from studies.llm.prompts import prompt_hash
from studies.llm.roles import QUESTION_WRITER, facet_values
from studies.stage_params import Traits
from workers.attempt import Attempt
from workers.stages import Job, Json, Output, Part, register


class DrawParams(LlmParams):
    traits: Traits = []


@register
class DrawQuestions(CorpusStage[DrawParams]):
    name = "draw_questions"
    title = "Draw probing questions"
    description = "Draws a kept situation for each facet that has no question, and an LLM makes an open question of it."
    params = DrawParams
    order = 14
    makes = "questions"
    noun = "probing questions"
    results = "corpus-questions"

    def hashes(self, job: Job[DrawParams]) -> dict[str, str]:
        specs = [part.spec for part in self._parts(job)]
        return {"drawn situations": digest(specs)} | prompt_hash(job.study, QUESTION_WRITER)

    def split(self, job: Job[DrawParams]) -> list[Part]:
        parts = self._parts(job)
        if not any(part.spec["drawn"] or any(each["imported"] for each in part.spec["expected"]) for part in parts):
            raise TriadError(
                "These traits have no kept situation to draw from. Run “Filter situations”, or import situations "
                "with a trait and a facet."
            )
        return parts

    def _parts(self, job: Job[DrawParams]) -> list[Part]:
        gate = gate_of(job.study)
        kept = kept_situations(gate, Suggestion, ContrastPair)
        questions = in_use(ProbingQuestion, job.study).filter(run=None).values_list("situation", "facet")
        imported = Counter(facet for situation, facet in questions if gate.status(situation, facet) != REJECTED)
        specs: dict[str, Json] = defaultdict(lambda: {"expected": [], "drawn": []})
        for facet in facets_to_cover(gate, job.params.traits, kept):
            spec = specs[facet.trait.name]
            spec["expected"].append(expected(facet, wanted=1, imported=imported[facet.pk]))
            if facet.pk in kept and not imported[facet.pk]:
                situations = {each.digest: each for each in kept[facet.pk]}
                situation = situations[shuffled(situations, job.params.seed)[0]]
                values = facet_values(facet) | {"situation": situation.text}
                spec["drawn"].append({"facet": facet.pk, "situation": situation.pk, "values": values})
        return [Part(trait, spec) for trait, spec in specs.items()]

    def compute(self, job: Job[DrawParams], attempt: Attempt) -> Output:
        drawn, rows = attempt.spec["drawn"], []
        queries = [Query[Question]("{facet}: {situation}".format(**each["values"]), each["values"]) for each in drawn]
        answers = ask(attempt, job.params, QUESTION_WRITER, queries)
        for each, answer in zip(drawn, answers, strict=True):
            if not isinstance(answer, Unparsed):
                question = ProbingQuestion(situation_id=each["situation"], facet_id=each["facet"], text=answer.question)
                rows.append(written(question, attempt, each["values"]["trait"], each["values"]["facet"], question.text))
        return self.output(attempt, rows, [row.facet_id for row in rows], answers)
