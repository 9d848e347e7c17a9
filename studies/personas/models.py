"""What the persona stages make. Within a run and all that follows it, a persona goes by its member's number."""

from django.db import models

from studies.personas.material import Persona
from workers.models import Run


class StoredArray(models.Model):
    """One shard's rows of an array, as a .npy file."""

    run = models.ForeignKey(Run, models.CASCADE, related_name="arrays")
    name = models.CharField(max_length=60)
    first = models.PositiveIntegerField(help_text="Where its rows stand among those of the other shards.")
    path = models.CharField(max_length=300)

    class Meta:
        ordering = ["first"]


class PersonaType(models.Model):
    """An LLM's label for a persona that came with none."""

    run = models.ForeignKey(Run, models.CASCADE, related_name="persona_types")
    persona = models.ForeignKey(Persona, models.PROTECT, related_name="+")
    type = models.CharField(max_length=100)


class Member(models.Model):
    """A persona in a run's sample. Vectors that were loaded from a file may have no persona behind them."""

    run = models.ForeignKey(Run, models.CASCADE, related_name="members")
    number = models.PositiveIntegerField(help_text="Its row in the run's arrays.")
    persona = models.ForeignKey(Persona, models.PROTECT, null=True, related_name="+")
    type = models.CharField(max_length=100, blank=True)
    validation = models.BooleanField(help_text="Layers and distances are chosen on these, and scored on the others.")
    replies = models.JSONField(default=list, help_text="To the probes.")

    class Meta:
        ordering = ["number"]
        constraints = [models.UniqueConstraint(fields=["run", "number"], name="one_member_per_number")]

    def __str__(self) -> str:
        return (self.persona.name or self.persona.text) if self.persona else f"Row {self.number}"


class BstAnswers(models.Model):
    """One persona's answers, in the order of the run's questions."""

    run = models.ForeignKey(Run, models.CASCADE, related_name="bst_answers")
    number = models.PositiveIntegerField()
    choices = models.JSONField(default=list)
    replies = models.JSONField(default=list)

    class Meta:
        ordering = ["number"]
        constraints = [models.UniqueConstraint(fields=["run", "number"], name="one_bst_answers_per_number")]


class Triplet(models.Model):
    run = models.ForeignKey(Run, models.CASCADE, related_name="triplets")
    labels = models.CharField(max_length=20, help_text="The behavioural distance that it was mined by.")
    anchor = models.PositiveIntegerField()
    positive = models.PositiveIntegerField()
    negative = models.PositiveIntegerField()
    near = models.FloatField(null=True)
    far = models.FloatField(null=True)

    class Meta:
        ordering = ["id"]


class PersonaPath(models.Model):
    """One method's way from a persona to another. Its steering vectors are a row of the run's array "paths"."""

    run = models.ForeignKey(Run, models.CASCADE, related_name="paths")
    row = models.PositiveIntegerField()
    start = models.PositiveIntegerField()
    end = models.PositiveIntegerField()
    group = models.CharField(max_length=20)
    deviation = models.FloatField()
    method = models.CharField(max_length=40)
    layer = models.PositiveIntegerField()
    adherence = models.FloatField()

    class Meta:
        ordering = ["row"]


class Dialogue(models.Model):
    """What the model says at one point of a path. The first and the last point are the two personas."""

    run = models.ForeignKey(Run, models.CASCADE, related_name="dialogues")
    path = models.ForeignKey(PersonaPath, models.CASCADE, related_name="+")
    point = models.PositiveIntegerField()
    share = models.FloatField(help_text="Of the way, from 0 to 1.")
    replies = models.JSONField()
    traits = models.JSONField(help_text="The inventory's scores, from 1 to 5.")
    consistency = models.FloatField(null=True)
    repetition = models.FloatField()

    class Meta:
        ordering = ["path_id", "point"]


class Expression(models.Model):
    """An LLM's score, from 0 to 100, of how well a dialogue shows the blend of personas that its point stands for."""

    run = models.ForeignKey(Run, models.CASCADE, related_name="expressions")
    dialogue = models.ForeignKey(Dialogue, models.CASCADE, related_name="+")
    score = models.PositiveIntegerField(null=True, help_text="Null if the LLM's reply could not be parsed.")
