"""A feature's dashboard on Neuronpedia, where it has one. It is only linked to, and never fetched."""

from studies.features.models import Candidate

R1_REPOSITORY, R1_MODEL = "/llama-scope-r1-distill", "deepseek-r1-distill-llama-8b"
R1_SOURCES = {
    "800M-Slimpajama-0-OpenR1-Math-220k": "llamascope-slimpj-res-32k",
    "400M-Slimpajama-400M-OpenR1-Math-220k": "llamascope-slimpj-openr1-res-32k",
    "0-Slimpajama-800M-OpenR1-Math-220k": "llamascope-openr1-res-32k",
}
"""By folder. The triad paper's SAEs are known; any others are named in the parameters of `load_sae`."""


def dashboard(candidate: Candidate) -> str:
    params, layer = candidate.sae.run.params, candidate.sae.layer
    name, folder = params.get("neuronpedia_id", ""), params.get("path", "").partition("/")[0]
    if not name and params.get("source", "").lower().endswith(R1_REPOSITORY) and folder in R1_SOURCES:
        name = f"{R1_MODEL}/{{layer}}-{R1_SOURCES[folder]}"
    return name and f"https://www.neuronpedia.org/{at_layer(name, layer)}/{candidate.index}"


def at_layer(template: str, layer: int) -> str:
    return template.strip().replace("{layer}", str(layer)).replace("{layer+1}", str(layer + 1))
