"""How much of each kind of data a study has, for the estimates before a run."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from django.db.models import Avg, Count, Max, QuerySet, TextField
from django.db.models.functions import Cast, Length

from accounts.memo import kept_while
from accounts.models import Study
from studies.corpus.contents import data_stamp, in_use, traits_named
from studies.corpus.models import ContrastPair, Entry, ProbingQuestion
from studies.evaluation.models import AbilityItem, Split, TraitItem
from studies.personas.material import BstQuestion, InventoryItem, Persona, Probe, Turn
from workers.workload import Lacking

CHARACTERS_A_TOKEN = 4.5
CHAT_TOKENS = 10
"""What a chat template adds to a turn, besides any opening that all prompts share."""
KINDS: dict[str, tuple[str, type[Entry], tuple[str, ...], dict[str, Any]]] = {
    "pairs": ("contrast pairs", ContrastPair, ("clause", "high", "low"), {}),
    "questions": ("probing questions", ProbingQuestion, ("text",), {}),
    "trait": ("test items", TraitItem, ("stem", "high", "low"), {"split": Split.TEST}),
    "trait_development": ("development items", TraitItem, ("stem", "high", "low"), {"split": Split.DEVELOPMENT}),
    "socialeval": ("interpersonal items", AbilityItem, ("scene",), {}),
    "personas": ("personas", Persona, ("text",), {}),
    "probes": ("probes", Probe, ("text",), {}),
    "bst_questions": ("behaviour test questions", BstQuestion, ("text", "options"), {}),
    "inventory": ("inventory items", InventoryItem, ("text",), {}),
    "turns": ("dialogue turns", Turn, ("text",), {}),
}
"""By the name that it is imported under: its name on pages, its model, its text fields and a filter."""
TRAIT_OF = {ContrastPair: "facet__trait", ProbingQuestion: "facet__trait", TraitItem: "trait"}


@dataclass(frozen=True)
class Size:
    count: int
    tokens: float  # in the average entry
    longest: int
    traits: list[str]  # those that have any


def size_of(study: Study, kind: str, traits: Sequence[str] = (), *, required: bool = True) -> Size:
    found = _size(study, kind, tuple(traits))
    if required and not found.count:
        of = f" for {', '.join(traits)}" if traits and study.traits.count() > len(traits) else ""
        raise Lacking(kind, f"The study has no {KINDS[kind][0]}{of}.")
    return found


@kept_while(data_stamp, 128)
def _size(study: Study, kind: str, traits: tuple[str, ...]) -> Size:
    _, model, fields, only = KINDS[kind]
    rows: QuerySet[Any] = in_use(model, study).filter(**only).order_by()
    first, *others = (Length(Cast(name, TextField())) for name in fields)
    length, trait = sum(others, first), TRAIT_OF.get(model)
    if trait:
        rows = rows.filter(**{f"{trait}__in": traits_named(study, traits)})
    found = list(
        rows.values_list(f"{trait}__name" if trait else "study").annotate(Count("pk"), a=Avg(length), m=Max(length))
    )
    count = sum(row[1] for row in found)
    mean, longest = sum(row[1] * row[2] for row in found) / max(1, count), max((row[3] for row in found), default=0)
    names = sorted(row[0] for row in found) if trait else []
    return Size(count, mean / CHARACTERS_A_TOKEN, round(longest / CHARACTERS_A_TOKEN), names)
