from django.db import models

from accounts.models import Study
from studies.imports.models import Importable
from workers.models import Run

IMPORT = "import"
GENERAL = "General"
"""The facet of text that is about its trait as a whole."""


class Described(Importable):
    name = models.CharField(max_length=100)
    also_called = models.CharField(max_length=100, blank=True)
    definition = models.TextField()
    high = models.TextField()
    low = models.TextField()
    source = models.CharField(max_length=100)

    class Meta:
        abstract = True
        ordering = ["id"]

    def __str__(self) -> str:
        return self.name

    def description(self) -> dict[str, str]:
        return {"name": self.name, "definition": self.definition, "high": self.high, "low": self.low}


class Trait(Described):
    study = models.ForeignKey(Study, models.PROTECT, related_name="traits")

    class Meta(Described.Meta):
        constraints = [models.UniqueConstraint(fields=["study", "name"], name="one_trait_per_name")]


class Facet(Described):
    trait = models.ForeignKey(Trait, models.PROTECT, related_name="facets")

    class Meta(Described.Meta):
        constraints = [models.UniqueConstraint(fields=["trait", "name"], name="one_facet_per_name")]


class Entry(Importable):
    """Its text never changes, so a run can name its inputs by id. One that is replaced is retired."""

    study = models.ForeignKey(Study, models.PROTECT, related_name="+")
    digest = models.CharField(max_length=64, help_text="Of its content, so that a repeated import adds nothing.")
    source = models.CharField(max_length=100, help_text="Who wrote it, as its file says.")
    run = models.ForeignKey(Run, models.CASCADE, null=True, related_name="+", help_text="Null if it was imported.")
    retired = models.BooleanField(default=False)

    class Meta:
        abstract = True
        ordering = ["id"]
        constraints = [
            models.UniqueConstraint(
                fields=["study", "digest"], condition=models.Q(run=None), name="one_%(class)s_per_content"
            )
        ]


class Situation(Entry):
    key = models.CharField(max_length=100, help_text="The id that pairs and questions use in files.")
    category = models.CharField(max_length=200, blank=True)
    text = models.TextField()


class Suggestion(Entry):
    """A claim, by a model or a file, that a situation brings out a facet. Experts' votes overrule it."""

    situation = models.ForeignKey(Situation, models.PROTECT, related_name="suggestions")
    facet = models.ForeignKey(Facet, models.PROTECT, related_name="+")


class Poles(Entry):
    """A high and a low reaction that follow the same clause."""

    clause = models.TextField(blank=True)
    high = models.TextField()
    low = models.TextField()

    class Meta(Entry.Meta):
        abstract = True

    @property
    def texts(self) -> tuple[str, str]:
        return f"{self.clause} {self.high}".lstrip(), f"{self.clause} {self.low}".lstrip()


class ContrastPair(Poles):
    situation = models.ForeignKey(Situation, models.PROTECT, related_name="+")
    facet = models.ForeignKey(Facet, models.PROTECT, related_name="+")


class SampledPair(models.Model):
    """A pair's place in a sample. It goes by the pair's digest, so it holds for a rerun that writes the same pair."""

    run = models.ForeignKey(Run, models.CASCADE, related_name="sampled_pairs")
    pair = models.ForeignKey(ContrastPair, models.PROTECT, related_name="+")


class Paraphrase(Poles):
    pair = models.ForeignKey(ContrastPair, models.PROTECT, related_name="+")


class ProbingQuestion(Entry):
    situation = models.ForeignKey(Situation, models.PROTECT, null=True, related_name="+")
    facet = models.ForeignKey(Facet, models.PROTECT, related_name="+")
    text = models.TextField()
