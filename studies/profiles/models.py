from django.db import models

from studies.features.models import Candidate
from workers.models import Run


class Profile(models.Model):
    """What a candidate responds to. Its paraphrase fields are null if none of its pairs has a paraphrase."""

    run = models.ForeignKey(Run, models.CASCADE, related_name="profiles")
    candidate = models.ForeignKey(Candidate, models.PROTECT, related_name="profiles")
    peak = models.FloatField(help_text="Its largest activation on the trait's pairs.")
    examples = models.JSONField(help_text="Some pairs: the high and the low text, as tokens with their activations.")
    tokens = models.JSONField(help_text="For each pole, the table of the tokens where it fires most.")
    paraphrases = models.PositiveIntegerField(null=True, help_text="The paraphrased pairs.")
    high = models.PositiveIntegerField(null=True)
    low = models.PositiveIntegerField(null=True)
    q = models.FloatField(null=True, help_text="Among the features that were profiled for the trait.")
    holds = models.BooleanField(null=True, help_text="It meets retrieval's thresholds there, and for the same pole.")

    class Meta:
        ordering = ["candidate__trait_id", "candidate__rank"]

    @property
    def difference(self) -> int | None:
        return None if self.high is None or self.low is None else self.high - self.low
