from accounts.models import Study
from pipeline.streams import chunks
from studies.personas.comparison import MEASURES, by_method
from studies.personas.dialogues import DialogueParams, scores, script, script_hashes, talk
from studies.personas.params import STEERING
from studies.personas.planning import GEODESIC, LINEAR, path_vectors
from studies.personas.speaking import REPLIES_PER_SHARD, require_model
from studies.sizes import CHAT_TOKENS, size_of
from workers.attempt import Attempt
from workers.current import ancestry
from workers.stages import Job, Json, Output, Part, Stage, register
from workers.workload import Workload


@register
class SteerPaths(Stage[DialogueParams]):
    name = "steer_paths"
    title = "Steer along the paths"
    description = "At each point of each path, the steered model holds one conversation and answers an inventory."
    params = DialogueParams
    needs = ("paths",)
    section = STEERING
    order = 162
    makes = "dialogues"
    results = "steering"

    def hashes(self, job: Job[DialogueParams]) -> dict[str, str]:
        return script_hashes(job.study, job.params)

    def workload(self, study: Study, params: DialogueParams, known: Json) -> Workload:
        said, items, points = size_of(study, "turns"), size_of(study, "inventory"), known["points"]
        turns, asked = min(params.turns, said.count), min(params.items or items.count, items.count)
        return params.workload(
            f"{points:,} dialogues of {turns} turns",
            points * turns,
            points * (turns * (said.tokens + CHAT_TOKENS) + asked * (items.tokens + 3 * CHAT_TOKENS) / 2),
            longest=turns * (said.longest + params.max_new_tokens),
        )

    def split(self, job: Job[DialogueParams]) -> list[Part]:
        planned, said = job.inputs["paths"], script(job.study, job.params)
        require_model(ancestry(planned)["persona vectors"])
        keys = list(planned.paths.order_by("start", "end", "row").values_list("pk", flat=True))
        # A turn waits for the one before, so a shard needs several times the replies to keep a device as busy.
        size = max(4, 4 * REPLIES_PER_SHARD // (planned.params["points"] * len(said["turns"])))
        return [
            Part(f"Paths {at * size + 1:,} to {at * size + len(some):,}", said | {"paths": some}, len(some))
            for at, some in enumerate(chunks(keys, size))
        ]

    def compute(self, job: Job[DialogueParams], attempt: Attempt) -> Output:
        vectors = path_vectors(job.inputs["paths"])
        paths = job.inputs["paths"].paths.filter(pk__in=attempt.spec["paths"])
        walks = talk(attempt, job.params, [(path, vectors[path.row]) for path in paths])
        scored = [scores(each) | {"row": each[0].path.row} for each in walks]
        return Output(
            [dialogue for each in walks for dialogue in each], {"paths": scored, "turns": attempt.spec["turns"]}
        )

    def conclude(self, job: Job[DialogueParams], summaries: list[Json]) -> Json:
        paths = sorted((path for each in summaries for path in each["paths"]), key=lambda path: path["row"])
        overall = {
            row["method"]: row
            for row in by_method(
                [each | {"group": ""} for each in paths if each["method"] in (GEODESIC, LINEAR)],
                ["ts"],
                job.params.seed,
            )
        }
        headline = f"{len(paths):,} paths were walked."
        if overall[GEODESIC]["ts"] and overall[LINEAR]["ts"]:
            headline += (
                f" Along the geodesics {overall[GEODESIC]['ts']['value']:.0%} of the steps move a trait the right way, "
                f"and along straight lines {overall[LINEAR]['ts']['value']:.0%}."
            )
        return {
            "headline": headline,
            "turns": summaries[0]["turns"],
            "table": list(by_method(paths, MEASURES, job.params.seed)),
        }
