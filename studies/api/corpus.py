"""The corpus, and the items and material that stages test a model on."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, Literal, cast

from django.db.models import QuerySet, prefetch_related_objects
from rest_framework import serializers

from accounts.api.records import StudyRecords, column
from accounts.api.schema import Json
from studies.api.kinds import ENTRY, Entries
from studies.corpus import models
from studies.corpus.contents import in_use
from studies.corpus.exports import label
from studies.corpus.gate import Gate, gate_of
from studies.evaluation.models import AbilityItem, Portrait, TraitItem

DESCRIBED = ["name", "also_called", "definition", "high", "low", "source"]
FACET = {"trait": "facet__trait__name", "facet": "facet__name"}
Status = Literal["provisional", "audited", "rejected"]


class Traits(StudyRecords):
    """The study's traits."""

    model, section = models.Trait, Entries.section
    fields = DESCRIBED
    filters = ["name"]

    def rows(self) -> QuerySet[models.Trait]:
        return self.study.traits.all()


class Facets(StudyRecords):
    """The facets of the study's traits."""

    model, section = models.Facet, Entries.section
    fields = DESCRIBED
    through = {"trait": "trait__name"}
    filters = ["trait", "name"]

    def rows(self) -> QuerySet[models.Facet]:
        return models.Facet.objects.filter(trait__study=self.study)


class Situations(Entries):
    """Situations. Their facets are among the suggestions."""

    model = models.Situation
    fields = ["key", "category", "text", *ENTRY]
    filters = ["key", "category", "source"]
    params = {**Entries.params, "trait": serializers.CharField(help_text="Those that are suggested for this trait.")}

    def listed(self) -> QuerySet[models.Situation]:
        if "trait" not in self.query:
            return super().listed()
        suggested = in_use(models.Suggestion, self.study).filter(facet__trait__name=self.query["trait"])
        return super().listed().filter(pk__in=suggested.values("situation"))


class Labelled(Entries):
    # Text for a facet, which stands or falls with what experts say of its situation.
    through = FACET
    filters = ["trait", "facet", "situation", "source"]

    @cached_property
    def gate(self) -> Gate:
        return gate_of(self.study)

    def about(self, row: Any) -> tuple[int | None, int]:
        return row.situation_id, row.facet_id

    def prepare(self, rows: Sequence[Any]) -> None:
        self.labels = {row.pk: label(self.gate, *self.about(row), row.source) for row in rows}

    @column
    def status(self, row: Any) -> Status:
        """Provisional until experts have labelled its situation, and rejected if they chose another facet."""
        return cast(Status, self.labels[row.pk]["status"])

    @column
    def label_source(self, row: Any) -> str:
        """Who says that it is about this facet: model, import, expert, majority or panel."""
        return self.labels[row.pk]["label_source"]

    @column
    def expert_facet(self, row: Any) -> str:
        return self.labels[row.pk]["expert_facet"]


class Suggestions(Labelled):
    """Claims, by a model or a file, that a situation brings out a facet."""

    model = models.Suggestion
    fields = ["situation", *ENTRY]


class Pairs(Labelled):
    """Contrast pairs. With the `run` of a sample, the pairs that it drew."""

    model = models.ContrastPair
    fields = ["situation", "clause", "high", "low", *ENTRY]

    def listed(self) -> QuerySet[models.ContrastPair]:
        if self.run and self.run.product == "sample":
            return self.rows().filter(pk__in=self.run.sampled_pairs.values("pair"))
        return super().listed()

    @column
    def in_sample(self, row: models.ContrastPair) -> bool | None:
        """Null if the study has no sample."""
        return None if self.gate.corpus.sample is None else row.digest in self.gate.corpus.sample


class Paraphrases(Labelled):
    """Pairs in other words."""

    model = models.Paraphrase
    fields = ["pair", "clause", "high", "low", *ENTRY]
    through = {name: f"pair__{path}" for name, path in (FACET | {"situation": "situation"}).items()}
    filters = [*Labelled.filters, "pair"]

    def prepare(self, rows: Sequence[Any]) -> None:
        prefetch_related_objects(rows, "pair")
        super().prepare(rows)

    def about(self, row: models.Paraphrase) -> tuple[int | None, int]:
        return super().about(row.pair)


class Questions(Labelled):
    """Probing questions."""

    model = models.ProbingQuestion
    fields = ["situation", "text", *ENTRY]


class TraitItems(Entries):
    """Requests for advice, each with two options for each pole of a trait."""

    model = TraitItem
    fields = ["split", "stem", "high", "low", "statement", *ENTRY]
    through = {"trait": "trait__name"}
    shapes = {"high": list[str], "low": list[str]}
    filters = ["trait", "split", "source"]


class AbilityItems(Entries):
    """Social scenes, each with one right option."""

    model = AbilityItem
    fields = ["language", "scene", "abilities", "unknown_labels", *ENTRY]
    shapes = {"scene": Json, "abilities": list[str], "unknown_labels": list[str]}
    filters = ["language", "source"]


class Portraits(Entries):
    """The persona prompts of each trait's poles, for the P² baseline."""

    model = Portrait
    fields = ["high", "low", *ENTRY]
    through = {"trait": "trait__name"}
    filters = ["trait", "source"]
