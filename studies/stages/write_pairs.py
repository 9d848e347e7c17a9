from pydantic import Field

from pipeline.digest import digest
from pipeline.errors import TriadError
from pipeline.llm.answers import Pair, Pairs
from pipeline.llm.parsing import Unparsed
from studies.corpus.building import CorpusStage, expected, facets_to_cover, kept_situations, written
from studies.corpus.gate import gate_of
from studies.corpus.models import ContrastPair, Situation, Suggestion
from studies.llm.asking import Query, ask
from studies.llm.params import LlmParams, MaxTokens
from studies.llm.prompts import prompt_hash
from studies.llm.roles import PAIR_WRITER, facet_values
from studies.stage_params import Traits
from workers.attempt import Attempt
from workers.stages import Job, Output, Part, register


class WriteParams(LlmParams):
    max_tokens: MaxTokens = Field(4096, title="Longest reply, in tokens")
    traits: Traits = []
    per_situation: int = Field(30, title="Pairs per situation", description="All come in one reply.", ge=1, le=200)


@register
class WritePairs(CorpusStage[WriteParams]):
    name = "write_pairs"
    title = "Write contrast pairs"
    description = "An LLM expands each kept situation into scenarios, with a high and a low reaction to each."
    params = WriteParams
    order = 6
    makes = "pairs"
    noun = "contrast pairs"
    results = "corpus-pairs"

    def hashes(self, job: Job[WriteParams]) -> dict[str, str]:
        specs = [part.spec for part in self._parts(job)]
        return {"kept situations": digest(specs)} | prompt_hash(job.study, PAIR_WRITER)

    def split(self, job: Job[WriteParams]) -> list[Part]:
        parts = self._parts(job)
        if not any(part.spec["situations"] for part in parts):
            raise TriadError(
                "No situation is suggested for these traits, or experts rejected them all. Run “Filter situations”, "
                "or import situations with a trait and a facet."
            )
        return parts

    def _parts(self, job: Job[WriteParams]) -> list[Part]:
        gate, parts = gate_of(job.study), []
        kept = kept_situations(gate, Suggestion)
        for facet in facets_to_cover(gate, job.params.traits, kept):
            keys = [each.pk for each in kept.get(facet.pk, [])]
            spec = {"facet": facet.pk, "values": facet_values(facet), "situations": keys}
            wanted = [expected(facet, wanted=len(keys) * job.params.per_situation)]
            parts.append(Part(f"{facet.trait}, {facet}", spec | {"expected": wanted}, len(keys) or 0.01))
        return parts

    def compute(self, job: Job[WriteParams], attempt: Attempt) -> Output:
        spec, count = attempt.spec, job.params.per_situation
        values = spec["values"] | {"count": str(count)}
        situations = sorted(Situation.objects.in_bulk(spec["situations"]).values(), key=lambda each: each.pk)
        queries = [
            Query(f"{values['facet']}: {each.text}", values | {"situation": each.text}, _check) for each in situations
        ]
        answers = ask(attempt, job.params, PAIR_WRITER, queries)
        rows: dict[str, ContrastPair] = {}
        for situation, answer in zip(situations, answers, strict=True):
            for clause, high, low in [] if isinstance(answer, Unparsed) else map(_texts, answer.pairs[:count]):
                pair = ContrastPair(situation=situation, facet_id=spec["facet"], clause=clause, high=high, low=low)
                written(pair, attempt, values["trait"], values["facet"], clause, high, low)
                rows.setdefault(pair.digest, pair)  # a pair that the LLM repeats counts once
        return self.output(attempt, list(rows.values()), [spec["facet"]] * len(rows), answers)


def _texts(pair: Pair) -> tuple[str, str, str]:
    """Models often open each reaction with the clause, which would then be read twice."""
    opening = f"{pair.clause} "
    return pair.clause, pair.high.removeprefix(opening), pair.low.removeprefix(opening)


def _check(answer: Pairs) -> None:
    if not all(clause and high != low for clause, high, low in map(_texts, answer.pairs)):
        raise Unparsed("A pair lacks a clause, or two different reactions to it.")
