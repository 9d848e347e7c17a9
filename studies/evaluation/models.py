from django.db import models

from pipeline.evaluation.items import ChoiceItem, ability_item, trait_item
from studies.corpus.models import Entry, Trait
from workers.models import Run


class Split(models.TextChoices):
    TEST = "test"
    DEVELOPMENT = "development"


class TraitItem(Entry):
    """A request for advice, with two options for each pole. Test items take no part in training or selection."""

    trait = models.ForeignKey(Trait, models.PROTECT, related_name="+")
    split = models.CharField(max_length=12, choices=Split)
    stem = models.TextField()
    high = models.JSONField()
    low = models.JSONField()
    statement = models.TextField(blank=True, help_text="Items that share one are resampled together.")

    def as_choice(self, number: int) -> ChoiceItem:
        return trait_item(self.stem, self.high, self.low, number)


class AbilityItem(Entry):
    """A social scene with one right option."""

    language = models.CharField(max_length=2)
    scene = models.JSONField()
    abilities = models.JSONField(help_text="Among the 32.")
    unknown_labels = models.JSONField(help_text="Labels of its file that name none of them.")

    def as_choice(self) -> ChoiceItem:
        return ability_item(self.scene, self.language)


class Portrait(Entry):
    """The persona prompts of a trait's two poles, for the P² baseline."""

    trait = models.ForeignKey(Trait, models.PROTECT, related_name="+")
    high = models.TextField()
    low = models.TextField()


class Response(models.Model):
    """One item's answer under one condition."""

    run = models.ForeignKey(Run, models.CASCADE, related_name="responses")
    trait = models.CharField(max_length=100, blank=True, help_text="Empty for a baseline that all traits share.")
    item = models.PositiveBigIntegerField(help_text="A TraitItem or an AbilityItem, according to the run's stage.")
    scoring = models.CharField(max_length=12)
    method = models.CharField(max_length=20)
    alpha = models.FloatField()
    choice = models.PositiveSmallIntegerField(null=True)
    hit = models.BooleanField(null=True, help_text="A high-pole option, or the right one. Null if invalid.")
    margin = models.FloatField(null=True)
    reply = models.TextField(blank=True)
    invalid = models.CharField(max_length=40, blank=True)

    class Meta:
        ordering = ["id"]
