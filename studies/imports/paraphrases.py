"""Paraphrases of contrast pairs."""

from collections import defaultdict

from accounts.models import Study
from pipeline.errors import TriadError
from studies.corpus.gate import in_use
from studies.corpus.models import ContrastPair, Paraphrase
from studies.imports.entries import Entries
from studies.imports.loading import Importer, Outcome, Record
from studies.imports.traits import source_of


def _key(text: str) -> str:
    return " ".join(text.split()).casefold()


class ParaphraseImporter(Importer):
    """A row names its pair by the pair's clause. Where that is shared or empty, the high reaction settles it."""

    required = {
        "original_clause": (),
        "high": ("positive", "high reaction", "high text"),
        "low": ("negative", "low reaction", "low text"),
    }
    optional = {"original_high": (), "clause": ("scenario", "situation", "situation clause"), "source": ()}

    def __init__(self, study: Study, outcome: Outcome) -> None:
        super().__init__(study, outcome)
        self.paraphrases = Entries(Paraphrase, study)
        self.pairs: dict[str, list[ContrastPair]] = defaultdict(list)
        for pair in in_use(ContrastPair, study):
            self.pairs[_key(pair.clause)].append(pair)

    @classmethod
    def check(cls, record: Record) -> None:
        # A pair may have no clause.
        super().check(record | {"original_clause": record["original_clause"] or record["original_high"]})

    def _pair(self, clause: str, high: str) -> ContrastPair:
        found = [pair for pair in self.pairs[_key(clause)] if not high or _key(pair.high) == _key(high)]
        named = f"the clause “{clause[:80]}”" + (f" and the high reaction “{high[:80]}”" if high else "")
        if not found:
            raise TriadError(f"No contrast pair has {named}. Load the pairs first, and copy their words exactly.")
        if len(found) > 1:
            advice = "Retire all but one of them." if high else "Say which is meant in a column “original_high”."
            raise TriadError(f"{len(found)} contrast pairs have {named}. {advice}")
        return found[0]

    def add(self, record: Record) -> None:
        clause, high, low = texts = [record[name] for name in ("clause", "high", "low")]
        if high == low:
            raise TriadError("The high and the low reaction are the same.")
        pair = self._pair(record["original_clause"], record["original_high"])
        paraphrase = Paraphrase(pair=pair, clause=clause, high=high, low=low, source=source_of(record))
        if paraphrase.texts == pair.texts:
            raise TriadError("This repeats its pair word for word, so it would test nothing. Reword it.")
        self.paraphrases.add(paraphrase, pair.digest, *texts)

    def save(self, *, replace: bool) -> None:
        self.paraphrases.save(self.outcome, replace=replace)
