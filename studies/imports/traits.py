"""Traits and facets: their file, and finding them by any of their names."""

from functools import cached_property
from pathlib import Path

from accounts.models import Study
from annotation.outcomes import decisions
from annotation.tasks import FACET_LABELLING, JUDGE_AUDIT, JUDGE_RELIABILITY, NONE
from pipeline.errors import TriadError
from pipeline.tables import fold
from studies.corpus.models import GENERAL, IMPORT, Facet, Trait
from studies.imports.loading import Importer, Outcome, Record, short

STARTER = Path(__file__).resolve().parent.parent / "starter"


def source_of(record: Record) -> str:
    return short(record, "source") or IMPORT


class Vocabulary:
    """A study's traits and facets. One of the Big Five that it lacks is added from the starter kit when first named."""

    def __init__(self, study: Study) -> None:
        self.study = study
        self.traits: dict[str, Trait] = {}
        self.facets: dict[tuple[int, str], Facet] = {}
        for trait in study.traits.all():
            self.learn(trait)
        for facet in Facet.objects.filter(trait__study=study):
            self.learn(facet)

    def learn(self, each: Trait | Facet) -> None:
        for name in filter(None, map(fold, (each.also_called, each.name))):
            if isinstance(each, Trait):
                self.traits[name] = each
            else:
                self.facets[each.trait_id, name] = each

    @cached_property
    def _starter(self) -> list[Record]:
        return [record for _, record in TraitImporter.read(STARTER / "traits.csv")]

    def find_trait(self, name: str) -> Trait | None:
        if fold(name) not in self.traits:
            for record in self._starter:
                if not record["facet"] and fold(name) in (fold(record["trait"]), fold(record["also_called"])):
                    for each in self._starter:
                        if each["trait"] == record["trait"]:
                            self.describe(each, Outcome())
        return self.traits.get(fold(name))

    def trait(self, name: str) -> Trait:
        trait = self.find_trait(name) if name else None
        if trait is None:
            raise TriadError(
                f"“{name}” is neither one of the Big Five nor a trait of this study. Load it as a trait first."
            )
        return trait

    def facet(self, trait_name: str, name: str) -> Facet:
        """With no facet named, the text is about the trait in general."""
        trait = self.trait(trait_name)
        if (trait.pk, fold(name or GENERAL)) not in self.facets:
            if name and fold(name) != fold(GENERAL):
                known = ", ".join(trait.facets.values_list("name", flat=True)) or "none"
                raise TriadError(f"{trait} has no facet “{name}”. Its facets: {known}.")
            self.learn(trait.facets.create(**trait.description() | {"name": GENERAL, "source": trait.source}))
        return self.facets[trait.pk, fold(name or GENERAL)]

    def describe(self, record: Record, outcome: Outcome) -> None:
        """Adds the record's trait or facet, or rewords it."""
        each: Trait | Facet
        if not record["facet"]:
            each = self.traits.get(fold(record["trait"])) or Trait(study=self.study, name=short(record, "trait"))
        elif fold(record["facet"]) == NONE:
            raise TriadError("A facet can't be called “none”: that is what reviewers choose when no facet fits.")
        else:
            trait = self.trait(record["trait"])
            each = self.facets.get((trait.pk, fold(record["facet"]))) or Facet(trait=trait, name=short(record, "facet"))
        words = {name: record[name] for name in ("definition", "high", "low")}
        words["also_called"] = short(record, "also_called") or each.also_called
        if each.pk and all(getattr(each, name) == text for name, text in words.items()):
            outcome.skipped += 1
            return
        outcome.added, outcome.updated = outcome.added + (not each.pk), outcome.updated + bool(each.pk)
        vars(each).update(words, source=source_of(record))
        each.save()
        self.learn(each)


class TraitImporter(Importer):
    """A row with no facet describes the trait itself, and comes before the trait's facets."""

    required = {"trait": ("domain",), "definition": ("description",), "high": ("high pole",), "low": ("low pole",)}
    optional = {"facet": (), "also_called": (), "source": ()}

    @cached_property
    def vocabulary(self) -> Vocabulary:
        return Vocabulary(self.study)

    def add(self, record: Record) -> None:
        self.vocabulary.describe(record, self.outcome)

    def save(self, *, replace: bool) -> None:
        changed = self.outcome.added or self.outcome.updated
        if changed and decisions(self.study, [FACET_LABELLING, JUDGE_AUDIT, JUDGE_RELIABILITY]):
            self.outcome.notes.append(
                "Experts' decisions hold for the wording that they saw. Those on a trait whose wording or facets have "
                "changed no longer count, until it is reviewed again or the earlier wording is loaded."
            )
        if replace:
            raise TriadError("Traits can't be replaced, since results refer to them. Loading the file rewords them.")
