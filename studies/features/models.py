from django.db import models

from pipeline.judges.verdicts import Finding
from studies.corpus.models import ProbingQuestion, Trait
from workers.models import Run


class SaeFile(models.Model):
    run = models.ForeignKey(Run, models.CASCADE, related_name="saes")
    layer = models.PositiveIntegerField()
    digest = models.CharField(max_length=64, help_text="Of the file. With layer and index, it identifies a feature.")
    path = models.CharField(max_length=300)
    features = models.PositiveIntegerField()
    phi_source = models.CharField(max_length=200)
    quality = models.JSONField()

    class Meta:
        ordering = ["layer"]


class Candidate(models.Model):
    """A feature that fires more on one pole of a trait's pairs than on the other."""

    run = models.ForeignKey(Run, models.CASCADE, related_name="candidates")
    trait = models.ForeignKey(Trait, models.PROTECT, related_name="+")
    sae = models.ForeignKey(SaeFile, models.PROTECT, related_name="+")
    index = models.PositiveIntegerField()
    rank = models.PositiveIntegerField()
    pairs = models.PositiveIntegerField()
    high = models.PositiveIntegerField()
    low = models.PositiveIntegerField()
    p = models.FloatField()
    q = models.FloatField()
    facets = models.JSONField(help_text="For each facet: the high count, the low count and the pairs.")
    phi = models.FloatField()
    named = models.BooleanField(default=False, help_text="It was asked for by layer and index, and is ranked first.")
    passes = models.BooleanField(default=True, help_text="It meets the run's thresholds. Only a named one may not.")
    control = models.BooleanField(
        default=False, help_text="A random direction with this feature's layer and norm. Its run is a probing run."
    )

    class Meta:
        ordering = ["trait_id", "rank"]

    def __str__(self) -> str:
        return f"Layer {self.sae.layer}, feature {self.index}"

    @property
    def difference(self) -> int:
        return self.high - self.low


class ResponseFamily(models.Model):
    """One question's replies as a feature's alpha goes from lowest to highest."""

    run = models.ForeignKey(Run, models.CASCADE, related_name="families")
    candidate = models.ForeignKey(Candidate, models.PROTECT, related_name="families")
    question = models.ForeignKey(ProbingQuestion, models.PROTECT, related_name="+")
    alphas = models.JSONField()
    replies = models.JSONField(help_text="For each alpha: the text, and whether it ended before the token limit.")
    recipe = models.CharField(max_length=64, db_index=True, help_text="A hash of all that decides the replies.")

    class Meta:
        ordering = ["id"]


class Verdict(models.Model):
    """What the judge made of a candidate. What experts made of it is in their votes."""

    run = models.ForeignKey(Run, models.CASCADE, related_name="verdicts")
    candidate = models.ForeignKey(Candidate, models.PROTECT, related_name="verdicts")
    selected = models.BooleanField()
    shifts = models.PositiveIntegerField(help_text="Its families that shift.")
    unparsed = models.PositiveIntegerField(
        default=0, help_text="Unreadable family verdicts, if they leave it neither kept nor rejected."
    )
    orientation = models.SmallIntegerField(help_text="The sign of alpha that moves replies toward the high pole.")
    trait = models.JSONField(help_text="The trait as it was described then.")
    content_hash = models.CharField(
        max_length=64, help_text="Of what an auditor sees, which is how their votes find it."
    )


class FamilyVerdict(models.Model):
    verdict = models.ForeignKey(Verdict, models.CASCADE, related_name="families")
    family = models.ForeignKey(ResponseFamily, models.PROTECT, related_name="verdicts")
    finding = models.CharField(max_length=12, choices=[(each.value, each.value) for each in Finding])
    direction = models.SmallIntegerField()
    reason = models.TextField()
    evidence = models.JSONField()

    class Meta:
        ordering = ["family_id"]
