"""What a lab brings to the persona stages."""

from django.db import models

from studies.corpus.models import Entry

LITERARY = "literary"


class Persona(Entry):
    text = models.TextField()
    name = models.CharField(max_length=200, blank=True)
    type = models.CharField(max_length=100, blank=True)
    group = models.CharField(max_length=200, blank=True, help_text="A stratum within its type, such as a book.")


class Probe(Entry):
    """An open question that every persona answers while its activations are read."""

    text = models.TextField()


class BstQuestion(Entry):
    """A question of the behavioural similarity test. An open one has no options."""

    construct = models.CharField(max_length=100)
    text = models.TextField()
    options = models.JSONField(default=list)


class InventoryItem(Entry):
    text = models.TextField()
    trait = models.CharField(max_length=100)
    reversed = models.BooleanField()


class Turn(Entry):
    """What the user says in every steered dialogue."""

    position = models.PositiveIntegerField()
    text = models.TextField()
