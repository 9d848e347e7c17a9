from collections import Counter
from functools import partial

from pipeline.digest import digest
from pipeline.errors import TriadError
from pipeline.llm.answers import FacetChoice
from pipeline.llm.parsing import Unparsed
from pipeline.tables import fold
from studies.corpus.building import CorpusStage, expected, facets_to_cover, written
from studies.corpus.contents import in_use, traits_named
from studies.corpus.gate import gate_of
from studies.corpus.models import Facet, Situation, Suggestion
from studies.llm.asking import Query, ask
from studies.llm.params import LlmParams
from studies.llm.prompts import prompt_hash
from studies.llm.roles import FILTER
from studies.stage_params import Traits
from workers.attempt import Attempt
from workers.stages import Job, Output, Part, register

SITUATIONS_PER_SHARD = 250


class FilterParams(LlmParams):
    traits: Traits = []


@register
class FilterSituations(CorpusStage[FilterParams]):
    name = "filter_situations"
    title = "Filter situations"
    description = "An LLM suggests which facet of each trait a situation would bring out, for experts to check."
    params = FilterParams
    order = 2
    makes = "suggestions"
    noun = "suggestions"
    results = "corpus-suggestions"

    def hashes(self, job: Job[FilterParams]) -> dict[str, str]:
        return {"situations and traits": digest([part.spec for part in self._parts(job)])} | prompt_hash(
            job.study, FILTER
        )

    def split(self, job: Job[FilterParams]) -> list[Part]:
        if not in_use(Situation, job.study).exists():
            raise TriadError(f"There are no situations. Run `triadsite load situations FILE --study {job.study.slug}`.")
        if not (parts := self._parts(job)):
            raise TriadError(
                f"There are no facets to suggest. Run `triadsite load traits FILE --study {job.study.slug}`."
            )
        return parts

    def _parts(self, job: Job[FilterParams]) -> list[Part]:
        """The LLM is not asked about a trait for which a file has already suggested the situation."""
        gate, situations = gate_of(job.study), list(in_use(Situation, job.study).values_list("pk", flat=True))
        imported = list(in_use(Suggestion, job.study).filter(run=None).values_list("situation", "facet"))
        settled = {(situation, gate.facets[facet].trait_id) for situation, facet in imported}
        counts, parts = Counter(facet for _, facet in imported), []
        for trait in traits_named(job.study, job.params.traits):
            if not (facets := facets_to_cover(gate, [trait.name])):
                continue
            listed = "\n".join(f"- {each.name}: {each.definition} High: {each.high} Low: {each.low}" for each in facets)
            values = {"trait": trait.name, "definition": trait.definition, "facets": listed}
            keys = [key for key in situations if (key, trait.pk) not in settled]
            for at in range(0, len(keys) or 1, SITUATIONS_PER_SHARD):
                some = keys[at : at + SITUATIONS_PER_SHARD]
                first = [expected(each, imported=0 if at else counts[each.pk]) for each in facets]
                label = f"{trait}, situations {at + 1} to {at + len(some)}" if some else trait.name
                parts.append(Part(label, {"values": values, "situations": some, "expected": first}, len(some) or 1))
        return parts

    def compute(self, job: Job[FilterParams], attempt: Attempt) -> Output:
        spec = attempt.spec
        facets = list(Facet.objects.filter(pk__in=[each["facet"] for each in spec["expected"]]).select_related("trait"))
        situations = list(Situation.objects.filter(pk__in=spec["situations"]))
        queries = [
            Query(
                f"{spec['values']['trait']}: {each.text}",
                spec["values"] | {"situation": each.text},
                partial(_chosen, facets),
            )
            for each in situations
        ]
        answers = ask(attempt, job.params, FILTER, queries)
        rows = [
            written(
                Suggestion(situation=situation, facet=facet), attempt, situation.digest, facet.trait.name, facet.name
            )
            for situation, answer in zip(situations, answers, strict=True)
            if not isinstance(answer, Unparsed) and (facet := _chosen(facets, answer))
        ]
        return self.output(attempt, rows, [row.facet_id for row in rows], answers)


def _chosen(facets: list[Facet], answer: FacetChoice) -> Facet | None:
    name = fold(answer.facet or "none")
    named = {fold(each.also_called): each for each in facets if each.also_called}
    named |= {fold(each.name): each for each in facets}
    if name not in named and name not in ("none", "null"):
        raise Unparsed("Its facet is not one of the trait's.")
    return named.get(name)
