from accounts.models import Study
from studies.personas import arrays
from studies.personas.bst import Answers, PilotParams, administer, chosen
from studies.personas.models import BstAnswers
from studies.personas.params import SIMILARITY
from studies.personas.speaking import by_personas
from workers.attempt import Attempt
from workers.models import Run
from workers.params import Params
from workers.stages import Job, Json, Output, Part, Stage, register
from workers.workload import Workload


def _kept(pilot: Run) -> tuple[list[Json], list[Json]]:
    choice, free = ([each for each in pilot.summary[kind] if each["kept"]] for kind in ("choice", "open"))
    return choice, free


@register
class AnswerBst(Stage[Params]):
    name = "answer_bst"
    title = "Give the behaviour test"
    description = "The other personas answer the questions that the pilot kept, under the pilot's settings."
    params = Params
    needs = ("persona vectors", "BST pilot")
    section = SIMILARITY
    order = 132
    makes = "BST answers"
    results = "bst"

    def workload(self, study: Study, params: Params, known: Json) -> Workload:
        pilot: PilotParams = known["pilot"]
        return pilot.test_of(study, max(0, known["personas"] - pilot.personas), known)

    def split(self, job: Job[Params]) -> list[Part]:
        vectors, pilot = job.inputs["persona vectors"], job.inputs["BST pilot"]
        rest = by_personas(pilot.summary["personas"], vectors.summary["personas"], sum(map(len, _kept(pilot))), {})
        return [Part("The pilot's answers", {"first": 0}), *rest]

    def compute(self, job: Job[Params], attempt: Attempt) -> Output:
        pilot, first = job.inputs["BST pilot"], attempt.spec["first"]
        choice, free = _kept(pilot)
        if first:
            found = administer(attempt, job.inputs["persona vectors"], PilotParams(**pilot.params), choice, free)
        else:
            attempt.environment |= {
                name: pilot.environment[name] for name in ("model", "revision", "embedder_revision")
            }
            scored, said = (
                [at for at, each in enumerate(pilot.summary[kind]) if each["kept"]] for kind in ("choice", "open")
            )
            replies = [[own[at] for at in said] for own in pilot.bst_answers.values_list("replies", flat=True)]
            found = Answers(
                arrays.fetch(pilot, "scores")[:, scored], replies, arrays.fetch(pilot, "embeddings")[:, said]
            )
        choices = chosen(found.scores, choice)
        rows = [
            BstAnswers(run=attempt.run, number=number, choices=picks, replies=own)
            for number, (picks, own) in enumerate(zip(choices.tolist(), found.replies, strict=True), first)
        ]
        embeddings = found.embeddings if free else found.embeddings[:, :, :1]  # of one width in every shard
        return Output([*rows, *arrays.store(attempt, first, choices=choices, embeddings=embeddings)])

    def conclude(self, job: Job[Params], summaries: list[Json]) -> Json:
        choice, free = _kept(job.inputs["BST pilot"])
        personas = job.inputs["persona vectors"].summary["personas"]
        headline = f"{personas:,} personas answered {len(choice)} forced-choice and {len(free)} open questions."
        return {"headline": headline, "choice": choice, "open": free}
