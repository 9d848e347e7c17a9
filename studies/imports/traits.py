"""Traits and facets: their file, and finding them by any of their names."""

from collections.abc import Sequence
from functools import cache

from accounts.models import Study
from annotation.outcomes import decisions
from annotation.tasks import FACET_LABELLING, JUDGE_AUDIT, JUDGE_RELIABILITY, NONE
from pipeline.errors import TriadError
from pipeline.tables import fold
from studies.corpus.models import GENERAL, Facet, Trait
from studies.imports.columns import Options, Reading
from studies.imports.importer import STARTER, Importer, Outcome, Record, short, source_of
from studies.imports.writing import Change, Writer

__all__ = ["STARTER", "TraitImporter", "Vocabulary"]
WORDS = ("definition", "high", "low")


@cache
def _starter() -> list[Record]:
    return [record for _, record in Reading(TraitImporter, STARTER / "traits.csv", Options()).records()]


@cache
def big_five() -> dict[str, str]:
    """By any of their names, folded."""
    traits = [record for record in _starter() if not record["facet"]]
    return {
        fold(record[name]): record["trait"] for record in traits for name in ("trait", "also_called") if record[name]
    }


class Vocabulary:
    """A study's traits and facets. One of the Big Five that it lacks is added from the starter kit when first named."""

    def __init__(self, study: Study) -> None:
        self.traits: dict[str, Trait] = {}
        self.facets: dict[tuple[str, str], Facet] = {}
        self.new: list[Trait | Facet] = []
        self.reworded: list[Trait | Facet] = []
        self._found: dict[tuple[str, str], Facet] = {}
        for trait in study.traits.all():
            self.learn(trait)
        for facet in Facet.objects.filter(trait__study=study).select_related("trait"):
            self.learn(facet)

    def learn(self, each: Trait | Facet) -> None:
        for name in filter(None, map(fold, (each.also_called, each.name))):
            if isinstance(each, Trait):
                self.traits[name] = each
            else:
                self.facets[each.trait.name, name] = each

    def find_trait(self, name: str) -> Trait | None:
        if fold(name) not in self.traits and (usual := big_five().get(fold(name))):
            if fold(usual) in self.traits:  # the study has its own wording of it, which stays
                return self.traits[fold(usual)]
            for record in _starter():
                if record["trait"] == usual:
                    self.describe(record, Outcome())
        return self.traits.get(fold(name))

    def trait(self, name: str) -> Trait:
        trait = self.find_trait(name) if name else None
        if trait is None:
            raise TriadError(
                f"“{name[:80]}” is neither one of the Big Five nor a trait of this study. "
                "Describe the trait first, with no facet."
            )
        return trait

    def facet(self, trait_name: str, name: str) -> Facet:
        """With no facet named, the text is about the trait in general."""
        if (trait_name, name) not in self._found:
            trait = self.trait(trait_name)
            if (trait.name, fold(name or GENERAL)) not in self.facets:
                if name and fold(name) != fold(GENERAL):
                    known = dict.fromkeys(each.name for (of, _), each in self.facets.items() if of == trait.name)
                    raise TriadError(
                        f"{trait} has no facet “{name[:80]}”. Its facets: {', '.join(known) or 'none'}. "
                        "Describe the facet first, or leave the facets out."
                    )
                self.new.append(Facet(trait=trait, **trait.description() | {"name": GENERAL, "source": trait.source}))
                self.learn(self.new[-1])
            self._found[trait_name, name] = self.facets[trait.name, fold(name or GENERAL)]
        return self._found[trait_name, name]

    def describe(self, record: Record, outcome: Outcome) -> Trait | Facet:
        """Adds the record's trait or facet, or rewords it."""
        each: Trait | Facet
        if not record["facet"]:
            each = self.traits.get(fold(record["trait"])) or Trait(name=short(record, "trait"))
        elif fold(record["facet"]) == NONE:
            raise TriadError("A facet can't be called “none”: that is what reviewers choose when no facet fits.")
        else:
            trait, name = self.trait(record["trait"]), short(record, "facet")
            each = self.facets.get((trait.name, fold(name))) or Facet(trait=trait, name=name)
        if not fold(each.name):
            raise TriadError(f"“{each.name}” can't be a name. Use a word.")
        words = {name: record[name] for name in WORDS} | {
            "also_called": short(record, "also_called") or each.also_called
        }
        if all(getattr(each, name) == text for name, text in words.items()):
            outcome.skipped += 1
            return each
        outcome.added, outcome.updated = outcome.added + (not each.pk), outcome.updated + bool(each.pk)
        if each.pk or not each.definition:
            (self.reworded if each.pk else self.new).append(each)
        vars(each).update(words, source=source_of(record))
        self.learn(each)
        return each

    def size(self) -> int:
        return len(self.new) + len(self.reworded)

    def write(self, writer: Writer) -> None:
        for start in range(0, len(self.new), 200):
            with writer.turn(len(chunk := self.new[start : start + 200])):
                for each in chunk:
                    each.batch = writer.batch
                    if isinstance(each, Trait):
                        each.study = writer.batch.study
                    each.save()

    def publish(self) -> None:
        for each in self.reworded:
            each.save()


class TraitImporter(Importer):
    """A row with no facet describes the trait itself, and comes before the trait's facets."""

    title, example = "Traits and facets", "traits.csv"
    required = {"trait": ("domain",), "definition": ("description",), "high": ("high pole",), "low": ("low pole",)}
    optional = {"facet": (), "also_called": (), "source": ()}

    def begin(self) -> None:
        self.vocabulary, self.in_file = Vocabulary(self.study), dict[int, list[str]]()

    def add(self, record: Record) -> None:
        each, words = self.vocabulary.describe(record, self.outcome), [record[name] for name in WORDS]
        if self.in_file.setdefault(id(each), words) != words:
            raise TriadError(f"An earlier row describes {each} in other words. Keep one of them.")

    def changes(self) -> Sequence[Change]:
        if self.replace:
            raise TriadError("Traits can't be replaced, since results refer to them. Loading the file rewords them.")
        if self.vocabulary.size() and decisions(self.study, [FACET_LABELLING, JUDGE_AUDIT, JUDGE_RELIABILITY]):
            self.outcome.notes.append(
                "Experts' decisions hold for the wording that they saw. Those on a trait whose wording or facets have "
                "changed no longer count, until it is reviewed again or the earlier wording is loaded."
            )
        return [self.vocabulary]
