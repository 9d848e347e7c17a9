from collections import defaultdict
from functools import partial

from pipeline.digest import digest
from pipeline.errors import TriadError
from pipeline.llm.answers import Pair
from pipeline.llm.parsing import Unparsed
from studies.corpus.building import CorpusStage, expected, written
from studies.corpus.contents import in_use
from studies.corpus.gate import gate_of
from studies.corpus.models import ContrastPair, Paraphrase
from studies.llm.asking import Query, ask
from studies.llm.params import LlmParams
from studies.llm.prompts import prompt_hash
from studies.llm.roles import PARAPHRASER
from studies.stage_params import Traits
from workers.attempt import Attempt
from workers.stages import Job, Output, Part, register


class ParaphraseParams(LlmParams):
    traits: Traits = []


@register
class ParaphrasePairs(CorpusStage[ParaphraseParams]):
    name = "paraphrase"
    title = "Paraphrase the pairs"
    description = "An LLM rewrites each pair in other words, to test whether a feature follows meaning or wording."
    params = ParaphraseParams
    order = 18
    makes = "paraphrases"
    noun = "paraphrases"
    results = "corpus-paraphrases"

    def hashes(self, job: Job[ParaphraseParams]) -> dict[str, str]:
        # By id, not content: a paraphrase points at its pair's row, and a rerun of the writer makes new rows.
        specs = [part.spec for part in self._parts(job)]
        return {"contrast pairs": digest(specs)} | prompt_hash(job.study, PARAPHRASER)

    def split(self, job: Job[ParaphraseParams]) -> list[Part]:
        if parts := self._parts(job):
            return parts
        raise TriadError("These traits have no contrast pairs, or experts rejected all their situations. Load more.")

    def _parts(self, job: Job[ParaphraseParams]) -> list[Part]:
        """A pair that has an imported paraphrase gets no second one."""
        gate, parts = gate_of(job.study), []
        imported = set(in_use(Paraphrase, job.study).filter(run=None).values_list("pair__digest", flat=True))
        usable = {key for each in gate.usable(ContrastPair, job.params.traits) for key in each.ids}
        by_facet = defaultdict(list)
        for key, facet_id, content in in_use(ContrastPair, job.study).values_list("pk", "facet", "digest"):
            if key in usable:
                by_facet[gate.facets[facet_id]].append((key, content))
        for facet, pairs in by_facet.items():
            keys = [key for key, content in pairs if content not in imported]
            counts = [expected(facet, wanted=len(pairs), imported=len(pairs) - len(keys))]
            spec = {"values": {"trait": facet.trait.name, "facet": facet.name}, "pairs": keys, "expected": counts}
            parts.append(Part(f"{facet.trait}, {facet}", spec, len(keys) or 0.01))
        return parts

    def compute(self, job: Job[ParaphraseParams], attempt: Attempt) -> Output:
        pairs = list(ContrastPair.objects.in_bulk(attempt.spec["pairs"]).values())
        queries = [
            Query(
                each.texts[0],
                attempt.spec["values"] | {name: getattr(each, name) for name in Pair.model_fields},
                partial(_check, each),
            )
            for each in pairs
        ]
        answers = ask(attempt, job.params, PARAPHRASER, queries)
        rows = [
            written(Paraphrase(pair=pair, **new.model_dump()), attempt, pair.digest, new.clause, new.high, new.low)
            for pair, new in zip(pairs, answers, strict=True)
            if not isinstance(new, Unparsed)
        ]
        return self.output(attempt, rows, [row.pair.facet_id for row in rows], answers)


def _check(pair: ContrastPair, answer: Pair) -> None:
    """A copy would make any feature look robust."""
    if {answer.high.casefold(), answer.low.casefold()} & {pair.high.casefold(), pair.low.casefold()}:
        raise Unparsed("It copies a reaction, instead of rewriting it.")
    if pair.clause and not answer.clause:
        raise Unparsed("It leaves out the clause.")
