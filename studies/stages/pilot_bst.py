from collections import defaultdict

from accounts.models import Study
from pipeline.digest import digest
from pipeline.errors import TriadError
from pipeline.manifold.behaviour import choice_entropy, embedding_variance
from pipeline.tables import fold
from studies.corpus.sampling import evenly
from studies.personas import arrays
from studies.personas.bst import PilotParams, administer, chosen
from studies.personas.material import BstQuestion
from studies.personas.models import BstAnswers
from studies.personas.params import SIMILARITY
from studies.personas.sampling import required
from studies.personas.speaking import by_personas
from workers.attempt import Attempt
from workers.stages import Job, Json, Output, Part, Stage, register
from workers.workload import Workload


@register
class PilotBst(Stage[PilotParams]):
    name = "pilot_bst"
    title = "Pilot the behaviour test"
    description = "Some personas answer the BST questions. A question that they all answer alike is dropped."
    params = PilotParams
    needs = ("persona vectors",)
    section = SIMILARITY
    order = 130
    makes = "BST pilot"
    results = "bst"

    def _questions(self, job: Job[PilotParams]) -> dict[str, list[Json]]:
        """A question that is also a probe would let the vectors see the test."""
        probes = set(map(fold, job.inputs["persona vectors"].summary["probes"]))
        found: dict[str, dict[str, list[Json]]] = {"choice": defaultdict(list), "open": defaultdict(list)}
        questions = required(BstQuestion, job.study, "bst_questions").order_by("construct", "digest")
        for each in questions.values("construct", "text", "options"):
            if fold(each["text"]) not in probes:
                found["choice" if each["options"] else "open"][each["construct"]].append(dict(each))
        return {kind: evenly(each.values())[: getattr(job.params, f"{kind}_questions")] for kind, each in found.items()}

    def hashes(self, job: Job[PilotParams]) -> dict[str, str]:
        if "template" not in job.inputs["persona vectors"].params:
            raise TriadError("Loaded vectors have no prompts to answer under. Load their answers or triplets as well.")
        return {"BST questions": digest(self._questions(job))}

    def workload(self, study: Study, params: PilotParams, known: Json) -> Workload:
        return params.test_of(study, min(params.personas, known["personas"]), known)

    def split(self, job: Job[PilotParams]) -> list[Part]:
        questions = self._questions(job)
        personas = min(job.params.personas, job.inputs["persona vectors"].summary["personas"])
        return by_personas(0, personas, sum(map(len, questions.values())), questions)

    def compute(self, job: Job[PilotParams], attempt: Attempt) -> Output:
        spec = attempt.spec
        found = administer(attempt, job.inputs["persona vectors"], job.params, spec["choice"], spec["open"])
        rows = [
            BstAnswers(run=attempt.run, number=at, replies=own) for at, own in enumerate(found.replies, spec["first"])
        ]
        return Output([*rows, *arrays.store(attempt, spec["first"], scores=found.scores, embeddings=found.embeddings)])

    def conclude(self, job: Job[PilotParams], summaries: list[Json]) -> Json:
        assert job.run
        params, spec, scores = job.params, job.run.shards.all()[0].spec, arrays.fetch(job.run, "scores")
        choice, free = spec["choice"], spec["open"]
        for each, mean in zip(choice, scores.mean(0), strict=True):
            each["baseline"] = (mean[: len(each["options"])] * (params.scoring == "relative")).tolist()
        for questions, spreads, least in (
            (choice, choice_entropy(chosen(scores, choice)), params.min_entropy),
            (free, embedding_variance(arrays.fetch(job.run, "embeddings")), params.min_variance),
        ):
            for each, spread in zip(questions, spreads.tolist(), strict=True):
                each |= {"spread": spread, "kept": spread >= least}
        kept = [sum(each["kept"] for each in questions) for questions in (choice, free)]
        if not any(kept):
            raise TriadError(
                "The personas answered every question alike, so none is left. Try more questions, longer replies, "
                "relative scoring or a stronger model."
            )
        headline = f"{kept[0]} of {len(choice)} forced-choice and {kept[1]} of {len(free)} open questions were kept."
        if not all(kept):
            headline += f" Behaviour is compared by {'choices' if kept[0] else 'embeddings'} alone."
        return {"headline": headline, "personas": len(scores), "choice": choice, "open": free}
