"""Situations, contrast pairs and probing questions."""

from collections.abc import Sequence
from dataclasses import dataclass

from pipeline.digest import digest
from pipeline.errors import TriadError
from studies.corpus.models import ContrastPair, ProbingQuestion, Situation, Suggestion
from studies.imports.entries import Entries, Row
from studies.imports.importer import Importer, Record, short, source_of
from studies.imports.traits import Vocabulary
from studies.imports.writing import Change, Writer, update_rows

POLES = {"high": ("high text", "high reaction", "positive"), "low": ("low text", "low reaction", "negative")}
CLAUSE = ("situation clause", "situation", "scenario")


class CorpusImporter(Importer):
    def begin(self) -> None:
        self.vocabulary = Vocabulary(self.study)
        self.situations = Entries(Situation, self.study, reads=["key"], mends=["category"])
        stored = sorted(self.situations.stored.values(), key=lambda each: not each.retired)
        self.by_key = {each.fields["key"].casefold(): each for each in stored}

    def situation(self, text: str, source: str, key: str = "", category: str = "") -> Row:
        key = key or _own_key(text)
        return self.situations.add((key.casefold(), text), key=key, category=category, text=text, source=source)

    def named_situation(self, record: Record, own_text: str = "") -> Row | None:
        """A pair that was its own situation is exported with that one's id, which needs no file of situations."""
        key = short(record, "situation_id").casefold()
        if key and key not in self.by_key and key != _own_key(own_text):
            raise TriadError(
                f"There is no situation “{record['situation_id']}”. Load the situations first, or leave the column out."
            )
        return self.by_key.get(key)


def _own_key(text: str) -> str:
    return digest(text)[:12]


@dataclass
class Followers:
    """What names a reworded situation's id follows it."""

    moves: list[tuple[Row, Row]]  # each new situation with the old

    def size(self) -> int:
        return len(self.moves)

    def write(self, writer: Writer) -> None:
        """It has nothing new."""

    def publish(self) -> None:
        for model in (ContrastPair, ProbingQuestion):
            update_rows(model, "situation", "situation", [(new.pk, old.pk) for new, old in self.moves])


class SituationImporter(CorpusImporter):
    """A situation may stand on several rows, once for each trait that it is suggested for."""

    title, example = "Situations", "situations.csv"
    required = {"situation": ("scenario", "text", "description")}
    optional = {"id": ("situation_id", "key"), "category": (), "trait": (), "facet": (), "source": ()}

    def begin(self) -> None:
        super().begin()
        self.suggestions, self.in_file = Entries(Suggestion, self.study), dict[str, Row]()

    def add(self, record: Record) -> None:
        source = source_of(record)
        situation = self.situation(record["situation"], source, short(record, "id"), short(record, "category", 200))
        key = situation.fields["key"]
        if self.in_file.setdefault(key.casefold(), situation) is not situation:
            raise TriadError(f"The id “{key}” is already used by another situation in this file.")
        old = self.by_key.get(key.casefold())
        if old and old is not situation and not old.retired and not self.replace:
            raise TriadError(
                f"The study has a different situation with the id “{key}”. Change the id, or replace its situations."
            )
        if record["trait"] or record["facet"]:
            facet = self.vocabulary.facet(record["trait"], record["facet"])
            identity = (situation.digest, facet.trait.name, facet.name)
            self.suggestions.add(identity, situation=situation, facet=facet, source=source)

    def changes(self) -> Sequence[Change]:
        self.situations.settle(self.outcome, replace=self.replace)
        self.suggestions.settle(replace=self.replace)
        # A row that gives a stored situation a new facet has changed the study, too.
        newly_labelled = min(
            self.outcome.skipped, sum(bool(row.fields["situation"].pk) for row in self.suggestions.new)
        )
        self.outcome.updated += newly_labelled
        self.outcome.skipped -= newly_labelled
        moves = [(new, old) for key, new in self.in_file.items() if (old := self.by_key.get(key)) and old is not new]
        return [self.vocabulary, self.situations, self.suggestions, Followers(moves)]


class PairImporter(CorpusImporter):
    """A pair that names no situation is its own: experts then label its clause."""

    title, example = "Contrast pairs", "pairs.csv"
    required = {"trait": ("domain", "personality"), **POLES}
    optional = {"facet": (), "situation_id": (), "clause": CLAUSE, "source": ()}

    def begin(self) -> None:
        super().begin()
        self.pairs = Entries(ContrastPair, self.study, mends=["situation"])

    def add(self, record: Record) -> None:
        texts, source = texts_of(record), source_of(record)
        facet = self.vocabulary.facet(record["trait"], record["facet"])
        own_text = texts["clause"] or " / ".join(sorted([texts["high"], texts["low"]]))
        named, identity = self.named_situation(record, own_text), (facet.trait.name, facet.name, *texts.values())
        pair = self.pairs.add(identity, situation=named, facet=facet, source=source, **texts)
        if pair.pk is None and pair.fields["situation"] is None:
            pair.fields["situation"] = self.situation(own_text, source)

    def changes(self) -> Sequence[Change]:
        return [self.vocabulary, self.situations.settle(), self.pairs.settle(self.outcome, replace=self.replace)]


def texts_of(record: Record) -> dict[str, str]:
    if record["high"] == record["low"]:
        raise TriadError("The high and the low reaction are the same.")
    return {name: record[name] for name in ("clause", "high", "low")}


class QuestionImporter(CorpusImporter):
    title, example = "Probing questions", "questions.csv"
    required = {"trait": ("domain", "personality"), "question": ("prompt", "text")}
    optional = {"facet": (), "situation_id": (), "source": ()}

    def begin(self) -> None:
        super().begin()
        self.questions = Entries(ProbingQuestion, self.study, mends=["situation"])

    def add(self, record: Record) -> None:
        facet, text = self.vocabulary.facet(record["trait"], record["facet"]), record["question"]
        fields = {"situation": self.named_situation(record), "facet": facet, "text": text, "source": source_of(record)}
        self.questions.add((facet.trait.name, facet.name, text), **fields)

    def changes(self) -> Sequence[Change]:
        return [self.vocabulary, self.questions.settle(self.outcome, replace=self.replace)]
