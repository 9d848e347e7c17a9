"""Personas, what they are asked, and what the persona stages make of them."""

from studies.api.kinds import ENTRY, Entries
from studies.personas import material

SECTION = "Personas"


class Personas(Entries):
    """Personas."""

    model, section = material.Persona, SECTION
    fields = ["name", "type", "group", "text", *ENTRY]
    filters = ["name", "type", "group", "source"]


class Probes(Entries):
    """The open questions that every persona answers while its activations are read."""

    model, section = material.Probe, SECTION
    fields = ["text", *ENTRY]
    filters = ["source"]


class BstQuestions(Entries):
    """The questions of the behavioural similarity test. An open one has no options."""

    model, section = material.BstQuestion, SECTION
    fields = ["construct", "text", "options", *ENTRY]
    shapes = {"options": list[str]}
    filters = ["construct", "source"]


class InventoryItems(Entries):
    """The items of a personality inventory."""

    model, section = material.InventoryItem, SECTION
    fields = ["trait", "text", "reversed", *ENTRY]
    filters = ["trait", "reversed", "source"]


class Turns(Entries):
    """What the user says in every steered dialogue."""

    model, section = material.Turn, SECTION
    fields = ["position", "text", *ENTRY]
    filters = ["source"]
