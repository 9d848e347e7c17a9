"""The published layouts that are recognised, with the credit and licence that each proposes."""

from studies.imports.importer import Layout

NO_LICENCE = "None stated: ask its authors before you pass it on"

PERSONAHUB = Layout(
    "PersonaHub", "PersonaHub, by Tencent AI Lab (github.com/tencent-ailab/persona-hub)", "CC-BY-NC-SA-4.0"
)
COSER = Layout("CoSER", "CoSER (github.com/Neph0s/CoSER). Many of its books are in copyright", NO_LICENCE)
TRAIT = Layout("TRAIT", "TRAIT (github.com/pull-ups/TRAIT)", NO_LICENCE)
SOCIALEVAL = Layout("SocialEval", "SocialEval (github.com/thu-coai/SocialEval)", "MIT")
IPIP = Layout(
    "IPIP-NEO",
    "The International Personality Item Pool, as arranged at github.com/Alheimsins",
    "Items in the public domain; the file under MIT",
)
LABEL_STUDIO, TRIAD = Layout("Label Studio"), Layout("Triad export")
