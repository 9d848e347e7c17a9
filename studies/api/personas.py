"""Personas, what they are asked, and what the persona stages make of them."""

from collections.abc import Sequence
from typing import Any, cast

from accounts.api.records import column
from studies.api.features import Status
from studies.api.kinds import ENTRY, Entries, Results
from studies.personas import material, models
from studies.personas.triplets import standing_of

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


class PersonaTypes(Results):
    """An LLM's labels for personas that came with no type."""

    model, section, product = models.PersonaType, SECTION, "persona types"
    fields = ["run", "persona", "type"]
    filters = ["persona", "type"]


class OfSample(Results):
    section = SECTION

    def prepare(self, rows: Sequence[Any]) -> None:
        self.standing = standing_of(rows[0].run) if rows else {}

    @column
    def sample(self, row: Any) -> int:
        """The run whose members' numbers stand for personas here."""
        return int(self.standing["sample"])

    @column
    def status(self, row: Any) -> Status | None:
        """Null if it is not stale and rests on no triplets."""
        return cast(Status | None, self.standing["status"])


class SampleMembers(OfSample):
    """The personas in a sample, with their replies to the probes. Other records name one by its `number`."""

    model, product = models.Member, "persona vectors"
    filters = ["number", "persona", "type", "validation"]
    fields = ["run", *filters, "replies"]
    through = {"name": "persona__name", "text": "persona__text"}
    shapes = {"replies": list[str]}


class BstAnswers(OfSample):
    """Each persona's answers in the behavioural similarity test. The questions are in the run's summary."""

    model, product, other_products = models.BstAnswers, "BST answers", ("BST pilot",)
    fields = ["run", "number", "choices", "replies"]
    shapes = {"choices": list[int], "replies": list[str]}
    filters = ["number"]


class Triplets(OfSample):
    """Triplets of personas. By behaviour, the positive is nearer to the anchor than the negative."""

    model, product = models.Triplet, "triplets"
    filters = ["labels", "anchor", "positive", "negative"]
    fields = ["run", *filters, "near", "far"]


class Paths(OfSample):
    """Each method's way from one persona to another."""

    model, product, other_products = models.PersonaPath, "paths", ("walk",)
    filters = ["start", "end", "group", "method"]
    fields = ["run", "row", *filters, "layer", "deviation", "adherence"]


class Dialogues(OfSample):
    """What the steered model said at each point of a path. What it was asked is in the run's summary."""

    model, product, other_products = models.Dialogue, "dialogues", ("walk",)
    fields = ["run", "path", "point", "share", "replies", "traits", "consistency", "repetition"]
    through = {name: f"path__{name}" for name in Paths.filters}
    shapes = {"replies": list[str], "traits": dict[str, float]}
    filters = [*Paths.filters, "path", "point"]


class Expressions(OfSample):
    """An LLM's scores, from 0 to 100, of how well each dialogue shows its blend of personas."""

    model, product = models.Expression, "expression scores"
    fields = ["run", "dialogue", "score"]
    filters = ["dialogue"]
