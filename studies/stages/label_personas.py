from collections import Counter

from pydantic import Field

from pipeline.errors import TriadError
from pipeline.llm.answers import PersonaKind
from pipeline.llm.parsing import Unparsed
from pipeline.streams import chunks
from pipeline.tables import fold
from studies.llm.asking import Query, ask, outcome_of, tally
from studies.llm.params import LlmParams
from studies.llm.prompts import prompt_hash
from studies.personas.material import Persona
from studies.personas.models import PersonaType
from studies.personas.params import MANIFOLD
from studies.personas.roles import PERSONA_TYPES, TYPE_LABELLER
from studies.personas.sampling import pool_hash, required
from workers.attempt import Attempt
from workers.stages import Job, Json, Output, Part, Stage, register

PER_SHARD = 200


class LabelParams(LlmParams):
    personas: int = Field(
        6000, title="Personas", description="At most, drawn from those with no type.", ge=1, le=200_000
    )


def _check(answer: PersonaKind) -> None:
    if fold(answer.type) not in PERSONA_TYPES:
        raise Unparsed(f"“{answer.type}” is not one of the types.")


@register
class LabelPersonas(Stage[LabelParams]):
    name = "label_personas"
    title = "Give personas a type"
    description = "An LLM sorts untyped personas, such as PersonaHub's, into professional, demographic and values."
    params = LabelParams
    section = MANIFOLD
    order = 100
    optional = True
    makes = "persona types"
    results = "personas"

    def hashes(self, job: Job[LabelParams]) -> dict[str, str]:
        return {"personas": pool_hash(job.study)} | prompt_hash(job.study, TYPE_LABELLER)

    def split(self, job: Job[LabelParams]) -> list[Part]:
        # A digest is as good as a random number.
        untyped = (
            required(Persona, job.study, "personas").filter(type="").order_by("digest").values_list("pk", flat=True)
        )
        if not untyped.exists():
            raise TriadError("Every persona has a type already.")
        shards = enumerate(chunks(untyped[: job.params.personas], PER_SHARD))
        return [
            Part(f"Personas {at * PER_SHARD + 1:,} to {at * PER_SHARD + len(keys):,}", {"personas": keys}, len(keys))
            for at, keys in shards
        ]

    def compute(self, job: Job[LabelParams], attempt: Attempt) -> Output:
        personas = list(Persona.objects.filter(pk__in=attempt.spec["personas"]))
        types = "\n".join(f"{name}: {meaning}" for name, meaning in PERSONA_TYPES.items())
        answers = ask(
            attempt,
            job.params,
            TYPE_LABELLER,
            [Query(each.text, {"persona": each.text, "types": types}, _check) for each in personas],
        )
        rows = [
            PersonaType(run=attempt.run, persona=persona, type=fold(answer.type))
            for persona, answer in zip(personas, answers, strict=True)
            if not isinstance(answer, Unparsed)
        ]
        return Output(rows, tally(answers) | {"types": Counter(row.type for row in rows)})

    def conclude(self, job: Job[LabelParams], summaries: list[Json]) -> Json:
        types = sum((Counter(each["types"]) for each in summaries), Counter[str]())
        headline = "Model-labelled: " + ", ".join(f"{count:,} {name}" for name, count in types.most_common()) + "."
        return outcome_of(summaries, headline) | {"types": types}
