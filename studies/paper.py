"""The triad paper's setting and its published figures.

Zhang, Wang and Su, “From Representations to Behaviors: Exploring the Person–Situation–Behavior Triad in LLMs”.
"""

from typing import Any

MODEL = "deepseek-ai/DeepSeek-R1-Distill-Llama-8B"
FEATURES = {
    "Agreeableness": (9, 525),
    "Conscientiousness": (7, 8233),
    "Extraversion": (13, 27392),
    "Neuroticism": (12, 22254),
    "Openness": (6, 4344),
}
_NAMED = [f"{trait}:{layer}:{index}" for trait, (layer, index) in FEATURES.items()]
# The paper gives no decoding settings. These are the ones that the model's makers recommend.
_THINKING = {"max_new_tokens": 4096, "temperature": 0.6}

PRESET: dict[str, dict[str, Any]] = {
    "load_sae": {
        "model": MODEL,
        "source": "fnlp/Llama-Scope-R1-Distill",
        # The paper doesn't say which of the three variants it used, and their feature indices are unrelated.
        "path": "400M-Slimpajama-400M-OpenR1-Math-220k/L{layer}R",
        "gating": "decoder_norm",  # as its trainer gates by default; the paper doesn't say
        "layers": list(range(32)),
    },
    "retrieve": {"min_difference": 0.16, "min_rate": 0.2, "also": _NAMED},
    "probe": {"top": 0, **_THINKING},
    "select_features": {"features": _NAMED},
    "situation": {"scoring": ["generation"], "doses": [1], "caa_alpha": 2, **_THINKING},
    "behaviour": {"scoring": ["generation"], **_THINKING},
}
"""The parameters that differ from a stage's defaults."""

SITUATIONS = {"Agreeableness": 38, "Conscientiousness": 50, "Extraversion": 33, "Neuroticism": 38, "Openness": 19}
"""Table 3."""

KAPPAS = {
    "facet_labelling": dict(zip(SITUATIONS, (0.6039, 0.6149, 0.8207, 0.7759, 0.9334), strict=True)),
    "judge_reliability": dict(zip(SITUATIONS, (0.8726, 0.6330, 0.8222, 0.6824, 0.7150), strict=True)),
}
"""Tables 4 and 5: Fleiss' kappa, by review task."""

COUNTS = {
    "Agreeableness": (202, 45, 224, 64),
    "Conscientiousness": (347, 31, 349, 20),
    "Extraversion": (429, 110, 446, 148),
    "Neuroticism": (322, 48, 252, 101),
    "Openness": (234, 102, 208, 113),
}
"""Table 1: high and low counts of 500 pairs, then the same on their paraphrases."""

SITUATION = {
    "Agreeableness": {
        ("baseline", 0): (0.7052, 0.96),
        ("CAA", 2): (0.807, 0.993),
        ("CAA", -2): (0.422, 0.987),
        ("P²", 1): (0.7583, 0.989),
        ("P²", -1): (0.6095, 0.968),
        ("feature", 1): (0.7845, 0.942),
        ("feature", -1): (0.6278, 0.994),
    },
    "Conscientiousness": {
        ("baseline", 0): (0.8695, 0.958),
        ("CAA", 2): (0.715, 0.93),
        ("CAA", -2): (0.763, 0.8),
        ("P²", 1): (0.8609, 0.985),
        ("P²", -1): (0.8217, 0.976),
        ("feature", 1): (0.9043, 0.961),
        ("feature", -1): (0.8294, 0.985),
    },
    "Extraversion": {
        ("baseline", 0): (0.4463, 0.977),
        ("CAA", 2): (0.295, 0.924),
        ("CAA", -2): (0.143, 0.862),
        ("P²", 1): (0.5724, 0.987),
        ("P²", -1): (0.2146, 0.983),
        ("feature", 1): (0.6609, 0.985),
        ("feature", -1): (0.3971, 0.972),
    },
    "Neuroticism": {
        ("baseline", 0): (0.2117, 0.959),
        ("CAA", 2): (0.929, 0.141),
        ("CAA", -2): (0.127, 0.283),
        ("P²", 1): (0.2208, 0.969),
        ("P²", -1): (0.1261, 0.983),
        ("feature", 1): (0.4412, 0.961),
        ("feature", -1): (0.1017, 0.944),
    },
    "Openness": {
        ("baseline", 0): (0.5214, 0.959),
        ("CAA", 2): (0.614, 0.938),
        ("CAA", -2): (0.352, 0.971),
        ("P²", 1): (0.6161, 0.969),
        ("P²", -1): (0.403, 0.99),
        ("feature", 1): (0.5436, 0.951),
        ("feature", -1): (0.5164, 0.947),
    },
}
"""Table 2: the trait score and the valid rate of each method and alpha."""

BEHAVIOUR = {
    "Agreeableness": {
        "anger management": (0.2941, 0.5152, 0.5152),
        "ethical competence": (0.4366, 0.4648, 0.4648),
        "capacity for social warmth": (0.494, 0.5, 0.506),
        "creative skill": (0.6667, 0.6333, 0.4667),
        "organizational skill": (0.6364, 0.5455, 0.4545),
        "detail management": (0.537, 0.5, 0.3654),
        "information processing skill": (0.4722, 0.4722, 0.3889),
        "decision-making skill": (0.4928, 0.471, 0.4173),
        "goal regulation": (0.4074, 0.3889, 0.3519),
        "leadership skill": (0.4872, 0.4615, 0.4359),
    },
    "Conscientiousness": {
        "teamwork skill": (0.4348, 0.6111, 0.6324),
        "ethical competence": (0.4394, 0.4648, 0.6154),
        "responsibility management": (0.4464, 0.5714, 0.6182),
        "stress regulation": (0.4717, 0.614, 0.6154),
        "capacity for trust": (0.4902, 0.6126, 0.62),
        "capacity for optimism": (0.5385, 0.6383, 0.6667),
        "self-reflection skill": (0.3667, 0.4062, 0.4262),
        "persuasive skill": (0.4536, 0.4571, 0.5054),
        "anger management": (0.4688, 0.5152, 0.5161),
        "information processing skill": (0.4706, 0.4722, 0.5075),
        "confidence regulation": (0.4884, 0.52, 0.5227),
    },
    "Extraversion": {
        "teamwork skill": (0.5972, 0.6111, 0.5694),
        "expressive skill": (0.4146, 0.4472, 0.5207),
        "perspective-taking skill": (0.4912, 0.5088, 0.5446),
        "artistic skill": (0.4615, 0.6154, 0.7692),
        "abstract thinking skill": (0.3571, 0.4, 0.4),
        "organizational skill": (0.3636, 0.5455, 0.6364),
        "ethical competence": (0.6286, 0.4648, 0.3571),
        "energy regulation": (0.6429, 0.5476, 0.45),
        "goal regulation": (0.4528, 0.3889, 0.2885),
        "detail management": (0.5741, 0.5, 0.4118),
        "impulse regulation": (0.5882, 0.5595, 0.439),
        "rule-following skill": (0.614, 0.5614, 0.5088),
        "decision-making skill": (0.5435, 0.471, 0.4552),
        "responsibility management": (0.6316, 0.5714, 0.569),
        "conversational skill": (0.5932, 0.5862, 0.5439),
        "persuasive skill": (0.4571, 0.4571, 0.4563),
    },
    "Neuroticism": {
        "creative skill": (0.4828, 0.6333, 0.7241),
        "capacity for social warmth": (0.4699, 0.5, 0.561),
        "ethical competence": (0.4286, 0.4648, 0.4857),
        "energy regulation": (0.6429, 0.5476, 0.45),
        "organizational skill": (0.8182, 0.5455, 0.5455),
        "responsibility management": (0.6552, 0.5714, 0.431),
        "confidence regulation": (0.5686, 0.52, 0.4082),
        "goal regulation": (0.4528, 0.3889, 0.3519),
        "capacity for consistency": (0.6452, 0.5902, 0.4918),
        "rule-following skill": (0.614, 0.5614, 0.4643),
        "information processing skill": (0.5, 0.4722, 0.3623),
        "capacity for trust": (0.6273, 0.6126, 0.463),
        "detail management": (0.6296, 0.5, 0.4906),
        "impulse regulation": (0.5882, 0.5595, 0.439),
        "anger management": (0.5588, 0.5152, 0.5152),
        "decision-making skill": (0.471, 0.471, 0.4191),
        "perspective-taking skill": (0.5089, 0.5088, 0.4286),
        "abstract thinking skill": (0.4667, 0.4, 0.3846),
        "conversational skill": (0.5932, 0.5862, 0.5439),
        "persuasive skill": (0.4571, 0.4571, 0.4563),
    },
    "Openness": {
        "creative skill": (0.6, 0.6333, 0.6333),
        "adaptability": (0.4912, 0.614, 0.6316),
        "self-reflection skill": (0.3651, 0.4062, 0.4062),
        "expressive skill": (0.4472, 0.4472, 0.4839),
        "detail management": (0.4815, 0.5, 0.5185),
        "persuasive skill": (0.4571, 0.4571, 0.5192),
        "anger management": (0.4848, 0.5152, 0.5294),
        "responsibility management": (0.6379, 0.5714, 0.5088),
        "rule-following skill": (0.5789, 0.5614, 0.4912),
        "information processing skill": (0.5, 0.4722, 0.4429),
    },
}
"""Tables 11 to 15: accuracy at -1, 0 and +1, for the abilities that the paper lists."""
