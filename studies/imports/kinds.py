from studies.imports.corpus import PairImporter, QuestionImporter, SituationImporter
from studies.imports.importer import Importer
from studies.imports.paraphrases import ParaphraseImporter
from studies.imports.personas import (
    BstQuestionImporter,
    InventoryImporter,
    PersonaImporter,
    ProbeImporter,
    TurnImporter,
)
from studies.imports.socialeval import SocialEvalImporter
from studies.imports.trait_items import PortraitImporter, TraitDevelopmentImporter, TraitTestImporter
from studies.imports.traits import TraitImporter
from studies.imports.votes import VoteImporter

KINDS: dict[str, type[Importer]] = {
    "traits": TraitImporter,
    "situations": SituationImporter,
    "pairs": PairImporter,
    "questions": QuestionImporter,
    "paraphrases": ParaphraseImporter,
    "portraits": PortraitImporter,
    "trait": TraitTestImporter,
    "trait_development": TraitDevelopmentImporter,
    "socialeval": SocialEvalImporter,
    "personas": PersonaImporter,
    "probes": ProbeImporter,
    "bst_questions": BstQuestionImporter,
    "inventory": InventoryImporter,
    "turns": TurnImporter,
    "votes": VoteImporter,
}
