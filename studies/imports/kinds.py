from studies.imports.corpus import PairImporter, QuestionImporter, SituationImporter
from studies.imports.loading import Importer
from studies.imports.traits import TraitImporter

KINDS: dict[str, type[Importer]] = {
    "traits": TraitImporter,
    "situations": SituationImporter,
    "pairs": PairImporter,
    "questions": QuestionImporter,
}
