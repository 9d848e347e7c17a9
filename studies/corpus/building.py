"""What the stages that build the corpus share: what they work on, and their count of each facet."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import Any, ClassVar, TypeVar

from django.db.models import Model

from pipeline.digest import digest
from studies.corpus.contents import in_use, traits_named
from studies.corpus.gate import Gate
from studies.corpus.models import GENERAL, ContrastPair, Entry, Facet, Situation, Suggestion
from studies.llm.asking import outcome_of, tally
from workers.attempt import Attempt
from workers.stages import Job, Json, Output, P, Stage

E = TypeVar("E", bound=Entry)
COUNTS = ("wanted", "imported", "made")


def facets_to_cover(gate: Gate, traits: Sequence[str], used: Iterable[int] = ()) -> list[Facet]:
    """The facets of these traits. The stand-in for “no facet” counts only if it is `used`, or has no siblings."""
    chosen, used = traits_named(gate.study, traits), set(used)
    facets = [facet for trait in chosen for facet in gate.facets.values() if facet.trait_id == trait.pk]
    divided = {facet.trait_id for facet in facets if facet.name != GENERAL}
    return [facet for facet in facets if facet.name != GENERAL or facet.pk in used or facet.trait_id not in divided]


def kept_situations(gate: Gate, *claims: type[Suggestion | ContrastPair]) -> dict[int, list[Situation]]:
    """By facet: the situations claimed for it that experts have not rejected, and those that they moved to it."""
    situations = in_use(Situation, gate.study).in_bulk()
    found = defaultdict(set)
    for model in claims:
        for situation, claimed in in_use(model, gate.study).values_list("situation", "facet").order_by().distinct():
            if situation in situations and (facet := gate.kept_facet(situation, claimed)):
                found[facet.pk].add(situation)
    return {facet: [situations[key] for key in sorted(keys)] for facet, keys in found.items()}


def written(entry: E, attempt: Attempt, *identity: object) -> E:
    """Marks an entry as this run's. Its identity is the one that an import of it would have."""
    entry.study, entry.run, entry.digest = attempt.run.study, attempt.run, digest(identity)
    entry.source = f"model {attempt.run.params['model']}"[:100]
    return entry


def expected(facet: Facet, *, wanted: int = 0, imported: int = 0) -> Json:
    """One entry of a shard's `expected`."""
    return {"facet": facet.pk, "wanted": wanted, "imported": imported}


class CorpusStage(Stage[P]):
    """Each shard's spec lists what is `expected` of its facets, and the run reports those that fall short."""

    section = "Corpus"
    noun: ClassVar[str]
    """What it makes, in the plural."""

    def output(
        self, attempt: Attempt, rows: Sequence[Model], facets: Iterable[int], answers: Sequence[object] = ()
    ) -> Output:
        """`facets` has the facet of each row."""
        made = [{"facet": facet, "made": count} for facet, count in Counter(facets).items()]
        return Output(rows, tally(answers) | {"counts": attempt.spec["expected"] + made})

    def conclude(self, job: Job[P], summaries: list[Json]) -> Json:
        totals: dict[int, Counter[str]] = defaultdict(Counter)
        for counts in (each for summary in summaries for each in summary["counts"]):
            totals[counts["facet"]].update({name: counts.get(name, 0) for name in COUNTS})
        facets: list[dict[str, Any]] = [
            {"trait": facet.trait.name, "facet": facet.name, **{name: totals[facet.pk][name] for name in COUNTS}}
            for facet in Facet.objects.filter(pk__in=totals).select_related("trait").order_by("trait", "pk")
        ]
        for each in facets:
            each["short"] = each["made"] + each["imported"] < max(each["wanted"], 1)
        made, short = sum(each["made"] for each in facets), [each["facet"] for each in facets if each["short"]]
        headline = f"{self.noun.capitalize()}: {made:,}."
        if short:
            more = f" and {len(short) - 4} more" if len(short) > 4 else ""
            headline += f" Facets that fall short: {', '.join(short[:4])}{more}."
        return outcome_of(summaries, headline) | {"made": made, "facets": facets}
