"""Situations, contrast pairs and probing questions."""

from accounts.models import Study
from pipeline.digest import digest
from pipeline.errors import TriadError
from studies.corpus.models import ContrastPair, ProbingQuestion, Situation, Suggestion
from studies.imports.entries import Entries
from studies.imports.loading import Importer, Outcome, Record, short
from studies.imports.traits import Vocabulary, source_of


class CorpusImporter(Importer):
    def __init__(self, study: Study, outcome: Outcome) -> None:
        super().__init__(study, outcome)
        self.vocabulary, self.situations = Vocabulary(study), Entries(Situation, study)
        stored = sorted(self.situations.stored.values(), key=lambda each: not each.retired)
        self.by_key = {each.key.casefold(): each for each in stored}

    def situation(self, text: str, source: str, key: str = "", category: str = "") -> Situation:
        new = Situation(key=key or digest(text)[:12], category=category, text=text, source=source)
        return self.situations.add(new, new.key.casefold(), text)

    def named_situation(self, record: Record) -> Situation | None:
        if record["situation_id"] and record["situation_id"].casefold() not in self.by_key:
            raise TriadError(
                f"There is no situation “{record['situation_id']}”. Load the situations first, or leave the column out."
            )
        return self.by_key.get(record["situation_id"].casefold())


class SituationImporter(CorpusImporter):
    """A situation may stand on several rows, once for each trait that it is suggested for."""

    required = {"situation": ("text", "description", "scenario")}
    optional = {"id": ("situation_id", "key"), "category": (), "trait": (), "facet": (), "source": ()}

    def __init__(self, study: Study, outcome: Outcome) -> None:
        super().__init__(study, outcome)
        self.suggestions = Entries(Suggestion, study)
        self.in_file: dict[str, Situation] = {}

    def add(self, record: Record) -> None:
        situation = self.situation(
            record["situation"], source_of(record), short(record, "id"), short(record, "category", 200)
        )
        if self.in_file.setdefault(situation.key.casefold(), situation) is not situation:
            raise TriadError(f"The id “{situation.key}” is already used by another situation in this file.")
        if record["trait"] or record["facet"]:
            facet = self.vocabulary.facet(record["trait"], record["facet"])
            suggestion = Suggestion(situation=situation, facet=facet, source=source_of(record))
            self.suggestions.add(suggestion, situation.digest, facet.trait.name, facet.name)

    def save(self, *, replace: bool) -> None:
        for key, situation in self.in_file.items():
            old = self.by_key.get(key)
            if old and old is not situation and not old.retired and not replace:
                raise TriadError(
                    f"The study has a different situation with the id “{old.key}”. Change the id, or use --replace."
                )
        self.situations.save(self.outcome, replace=replace)
        self.suggestions.save(replace=replace)
        for key, situation in self.in_file.items():
            if (old := self.by_key.get(key)) and old is not situation:  # reworded: what names its id follows it
                ContrastPair.objects.filter(situation=old).update(situation=situation)
                ProbingQuestion.objects.filter(situation=old).update(situation=situation)


class PairImporter(CorpusImporter):
    """A pair that names no situation is its own: experts then label its clause."""

    required = {
        "trait": ("personality", "domain"),
        "high": ("positive", "high reaction", "high text"),
        "low": ("negative", "low reaction", "low text"),
    }
    optional = {"facet": (), "situation_id": (), "clause": ("scenario", "situation", "situation clause"), "source": ()}

    def __init__(self, study: Study, outcome: Outcome) -> None:
        super().__init__(study, outcome)
        self.pairs = Entries(ContrastPair, study)

    def add(self, record: Record) -> None:
        clause, high, low = texts = [record[name] for name in ("clause", "high", "low")]
        if high == low:
            raise TriadError("The high and the low reaction are the same.")
        facet, source = self.vocabulary.facet(record["trait"], record["facet"]), source_of(record)
        situation = self.named_situation(record) or self.situation(clause or " / ".join(sorted([high, low])), source)
        pair = ContrastPair(situation=situation, facet=facet, clause=clause, high=high, low=low, source=source)
        pair = self.pairs.add(pair, facet.trait.name, facet.name, *texts)
        self.pairs.mend(pair, situation=self.named_situation(record))

    def save(self, *, replace: bool) -> None:
        used = {pair.situation.digest for pair in self.pairs.seen.values() if pair.pk is None}
        self.situations.seen = {key: each for key, each in self.situations.seen.items() if key in used}
        self.situations.save()
        self.pairs.save(self.outcome, replace=replace)


class QuestionImporter(CorpusImporter):
    required = {"trait": ("personality", "domain"), "question": ("text", "prompt")}
    optional = {"facet": (), "situation_id": (), "source": ()}

    def __init__(self, study: Study, outcome: Outcome) -> None:
        super().__init__(study, outcome)
        self.questions = Entries(ProbingQuestion, study)

    def add(self, record: Record) -> None:
        facet, text = self.vocabulary.facet(record["trait"], record["facet"]), record["question"]
        question = ProbingQuestion(
            situation=self.named_situation(record), facet=facet, text=text, source=source_of(record)
        )
        self.questions.mend(
            self.questions.add(question, facet.trait.name, facet.name, text), situation=question.situation
        )

    def save(self, *, replace: bool) -> None:
        self.questions.save(self.outcome, replace=replace)
