from contextlib import contextmanager

import numpy as np
import pytest
import torch

from pipeline.engine import Row, Steer, converse, generate, load_engine
from pipeline.errors import TriadError
from pipeline.personas.asking import Speech, preferences, replies
from pipeline.personas.extraction import extract
from pipeline.personas.inventory import Statement, trait_scores
from tests.tiny import TEMPLATE, WIDTH, save_tiny

SYSTEMS = ["A nurse.", "A pilot who hates heights.", "A judge of " + "very " * 40 + "long standing."]
PROBES = ["Why?", "What do you do on Sundays?", "And then?"]
TURNS = ["Hello.", "Go on, please.", "Why?"]
LAYERS = [1, 2]
KINDS = ["llama", "mistral", "gemma2", "gpt2", "bloom", "lfm2"]
VECTORS = torch.randn(5, WIDTH, generator=torch.Generator().manual_seed(0)) * 3


def ending_often(folder):
    """So that replies differ in length, and some are empty."""
    engine = load_engine(folder, device="cpu")
    rows = [Row(engine.encode_question(probe, system)) for system in ["", *SYSTEMS] for probe in PROBES]
    said = [reply.tokens for reply in generate(engine, rows, 8)]
    openings = {tokens[0] for tokens in said[:: len(PROBES)]}
    ends = sorted({token for tokens in said for token in tokens} - openings)
    engine.end_tokens = frozenset([2, *ends[::4]])
    return engine


def plain_states(engine, system, probe):
    """A reply written alone, and then a whole forward pass."""
    prompt = engine.encode_question(probe, system)
    tokens = generate(engine, [Row(prompt)], 8)[0].tokens
    hidden = engine.model(torch.tensor([[*prompt, *tokens]]), output_hidden_states=True).hidden_states
    states = torch.stack([hidden[layer + 1][0, len(prompt) :] for layer in LAYERS])
    return np.array([states[:, -1].numpy(), states.mean(1).numpy()]) if tokens else None


@contextmanager
def counting(engine):
    fed = []
    with engine.model.get_input_embeddings().register_forward_hook(lambda _, ids, out: fed.append(ids[0].numel())):
        yield fed


@pytest.mark.parametrize("kind", KINDS)
def test_vectors_equal_those_of_a_plain_second_pass(tiny_model, kind):
    engine = ending_often(tiny_model(kind))
    found = extract(engine, SYSTEMS, PROBES, LAYERS, Speech(8))
    neutral = [plain_states(engine, "", probe) for probe in PROBES]
    for system, vector in zip(SYSTEMS, found.vectors, strict=True):
        own = [plain_states(engine, system, probe) for probe in PROBES]
        shifts = [one - base for one, base in zip(own, neutral, strict=True) if one is not None and base is not None]
        np.testing.assert_allclose(vector, np.mean(shifts, axis=0), atol=2e-3)
    # The tiny Gemma says one token for ever.
    assert kind == "gemma2" or len({len(reply.tokens) for said in found.replies for reply in said}) > 1


def test_vectors_do_not_depend_on_the_batch_or_the_shard(tiny_model):
    engine = ending_often(tiny_model())
    together = extract(engine, SYSTEMS, PROBES, LAYERS, Speech(8, temperature=0.2)).vectors
    engine.token_budget = 4
    alone = [extract(engine, [system], PROBES, LAYERS, Speech(8, temperature=0.2)).vectors[0] for system in SYSTEMS]
    np.testing.assert_allclose(alone, together, atol=2e-3)


def test_a_long_persona_goes_through_the_model_once_for_all_its_probes(engine):
    engine.token_budget, system = 256, "x" * 500
    probes = [f"{letter} is the question, so what is your answer?" for letter in "abcdefghijkl"]
    with counting(engine) as fed:
        replies(engine, [system], probes, Speech(1))
    lengths = [len(engine.encode_question(probe, system)) for probe in probes]
    stem = len(f" system: {system}\nuser: ")
    assert sum(fed) == stem + sum(length - stem for length in lengths)


@pytest.mark.parametrize(
    "template",
    [
        "{% if messages[0].role == 'system' %}{{ raise_exception('no system role') }}{% endif %}" + TEMPLATE,
        TEMPLATE.replace("in messages", "in messages if m.role != 'system'"),
    ],
    ids=["refuses", "drops"],
)
def test_personas_count_where_the_template_has_no_system_role(tmp_path, template):
    engine = load_engine(save_tiny(tmp_path, template=template), device="cpu")
    vectors = extract(engine, SYSTEMS[:2], PROBES, LAYERS, Speech(4)).vectors
    assert min(np.abs(each).max() for each in (*vectors, vectors[0] - vectors[1])) > 0.1


def test_a_persona_that_says_nothing_is_named(engine):
    engine.end_tokens = frozenset(range(264))
    with pytest.raises(TriadError, match=r"empty reply.*A nurse"):
        extract(engine, SYSTEMS, PROBES, LAYERS, Speech(4))


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("budget", [1024, 10])
def test_a_dialogue_equals_its_turns_generated_afresh(tiny_model, kind, budget):
    engine, speakers = ending_often(tiny_model(kind)), [Steer(at % 3, vector) for at, vector in enumerate(VECTORS)]
    engine.token_budget = budget
    for speaker, said in zip(speakers, converse(engine, speakers, TURNS, 8), strict=True):
        history = []
        for turn, reply in zip(TURNS, said, strict=True):
            assert generate(engine, [Row(engine.encode_chat([*history, turn]), [speaker])], 8) == [reply]
            history += [turn, reply.text]


def test_a_dialogue_does_not_run_its_past_again(engine):
    turns = [f"This is turn {number}, and quite a long one it is." for number in range(10)]
    with counting(engine) as fed:
        (said,) = converse(engine, [Steer(1, VECTORS[0])], turns, 2)
    history = [text for turn, reply in zip(turns, said, strict=True) for text in (turn, reply.text)]
    assert sum(fed) < 1.2 * len(engine.encode_chat(history[:-1]))


def test_questions_may_have_different_numbers_of_options(engine):
    scores = preferences(engine, SYSTEMS[:2], [("Tea?", ["Yes", "No"]), ("When?", ["Now", "Soon", "Never"])], "letters")
    assert np.isnan(scores).sum() == np.isnan(scores[:, 0, 2]).sum() == 2
    np.testing.assert_allclose(np.nansum(scores, axis=2), 1)


def test_a_reversed_item_counts_the_other_way(engine):
    statements = [Statement("I talk.", "Plain", False), Statement("I talk.", "Reversed", True)]
    first, second = trait_scores(engine, [Steer(1, vector) for vector in VECTORS[:2]], statements)
    assert first["Plain"] + first["Reversed"] == pytest.approx(6) and 1 < first["Plain"] != second["Plain"] < 5
