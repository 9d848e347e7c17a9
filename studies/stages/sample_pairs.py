from collections import defaultdict

from pydantic import Field

from pipeline.errors import TriadError
from studies.corpus.building import CorpusStage, expected, facets_to_cover
from studies.corpus.gate import gate_of, selection_hash
from studies.corpus.models import GENERAL, ContrastPair, SampledPair
from studies.corpus.sampling import in_turns, quotas
from studies.stage_params import Seed
from workers.attempt import Attempt
from workers.params import Params
from workers.stages import Job, Output, Part, register


class SampleParams(Params):
    per_trait: int = Field(
        500,
        title="Pairs per trait",
        description="Shared equally among its facets. One that has too few is not made up for by the others.",
        ge=1,
        le=1_000_000,
    )
    seed: Seed = 0


@register
class SamplePairs(CorpusStage[SampleParams]):
    name = "sample_pairs"
    title = "Sample pairs evenly"
    description = "Draws pairs evenly over facets, then over situations. Later stages keep to the sample."
    params = SampleParams
    order = 10
    optional = True
    makes = "sample"
    noun = "pairs in the sample"
    results = "corpus-sample"
    queue = "cpu"

    def hashes(self, job: Job[SampleParams]) -> dict[str, str]:
        return {"contrast pairs": selection_hash(gate_of(job.study).usable(ContrastPair, sampled=False))}

    def split(self, job: Job[SampleParams]) -> list[Part]:
        gate, parts = gate_of(job.study), []
        for selection in gate.usable(ContrastPair, sampled=False):
            by_facet = defaultdict(list)
            for pair in ContrastPair.objects.only("facet").in_bulk(selection.ids).values():
                by_facet[pair.facet_id].append(pair.pk)
            facets = facets_to_cover(gate, [selection.trait.name], by_facet)
            if all(gate.facets[key].name == GENERAL for key in by_facet):  # its pairs were imported without facets
                facets = [gate.facets[key] for key in by_facet]
            wanted = quotas(
                {each.name: len(by_facet[each.pk]) for each in facets}, job.params.per_trait, job.params.seed
            )
            shares = [expected(each, wanted=wanted[each.name]) | {"pairs": by_facet[each.pk]} for each in facets]
            parts.append(Part(selection.trait.name, {"expected": shares}))
        if not parts:
            raise TriadError(
                "There are no contrast pairs, or experts rejected all their situations. Write or load some."
            )
        return parts

    def compute(self, job: Job[SampleParams], attempt: Attempt) -> Output:
        drawn: list[ContrastPair] = []
        for share in attempt.spec["expected"]:
            found = ContrastPair.objects.select_related("situation").in_bulk(share["pairs"]).values()
            pairs, situations = {pair.digest: pair for pair in found}, defaultdict(list)
            for pair in found:
                situations[pair.situation.digest].append(pair.digest)
            drawn += [pairs[key] for key in in_turns(situations, share["wanted"], job.params.seed)]
        rows = [SampledPair(run=attempt.run, pair=pair) for pair in drawn]
        return self.output(attempt, rows, [pair.facet_id for pair in drawn])
