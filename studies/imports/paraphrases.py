"""Paraphrases of contrast pairs."""

from collections import defaultdict
from collections.abc import Sequence

from pipeline.errors import TriadError
from studies.corpus.contents import in_use
from studies.corpus.models import ContrastPair, Paraphrase
from studies.imports.corpus import CLAUSE, POLES, texts_of
from studies.imports.entries import Entries
from studies.imports.importer import Importer, Record, loosely, source_of
from studies.imports.writing import Change


class ParaphraseImporter(Importer):
    """A row names its pair by the pair's clause. Where that is shared or empty, the high reaction settles it."""

    title, example = "Paraphrases of pairs", "paraphrases.csv"
    required = {"original_clause": (), **POLES}
    optional = {"original_high": (), "clause": CLAUSE, "source": ()}
    may_be_empty = ("original_clause",)

    def begin(self) -> None:
        self.paraphrases = Entries(Paraphrase, self.study)
        self.pairs: dict[tuple[str, str], list[ContrastPair]] = defaultdict(list)
        for pair in in_use(ContrastPair, self.study):
            for high in ("", loosely(pair.high)):
                self.pairs[loosely(pair.clause), high].append(pair)

    def _pair(self, clause: str, high: str) -> ContrastPair:
        if not clause and not high:
            raise TriadError("“original_clause” is empty.")
        found = self.pairs[loosely(clause), loosely(high)]
        named = f"the clause “{clause[:80]}”" + (f" and the high reaction “{high[:80]}”" if high else "")
        if not found:
            raise TriadError(f"No contrast pair has {named}. Load the pairs first, and copy their words exactly.")
        if len(found) > 1:
            advice = "Retire all but one of them." if high else "Say which is meant in a column “original_high”."
            raise TriadError(f"{len(found)} contrast pairs have {named}. {advice}")
        return found[0]

    def add(self, record: Record) -> None:
        texts, pair = texts_of(record), self._pair(record["original_clause"], record["original_high"])
        if Paraphrase(**texts).texts == pair.texts:
            raise TriadError("This repeats its pair word for word, so it would test nothing. Reword it.")
        self.paraphrases.add((pair.digest, *texts.values()), pair=pair, source=source_of(record), **texts)

    def changes(self) -> Sequence[Change]:
        return [self.paraphrases.settle(self.outcome, replace=self.replace)]
