import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from transformers import AutoModelForCausalLM

from pipeline.engine import capture, load_engine
from pipeline.engine.tree import TokenTree, next_batch, tree_order
from tests.tiny import CONFIGS

TEXTS = ["At the party, I dance all night.", "At the party, I leave.", "Rain again.", "At the party,", "Rain again."]
SEQUENCES = st.lists(st.lists(st.integers(0, 2), min_size=1, max_size=6), min_size=1, max_size=8)


@pytest.mark.parametrize("budget", [5, 1024])
@pytest.mark.parametrize("kind", CONFIGS)
def test_states_match_a_plain_pass_of_each_text_alone(tiny_model, kind, budget):
    engine = load_engine(tiny_model(kind), device="cpu")
    model = AutoModelForCausalLM.from_pretrained(tiny_model(kind), attn_implementation="eager")
    engine.token_budget, sequences, seen = budget, engine.encode(TEXTS), []
    for batch in capture(engine, sequences, [0, 2], lambda batch: batch):
        for row, path in zip(batch.rows, batch.paths, strict=True):
            path = path[: len(sequences[row])]
            expected = model(torch.tensor([sequences[row]]), output_hidden_states=True).hidden_states
            for layer in (0, 2):
                torch.testing.assert_close(batch.hidden[layer][path], expected[layer + 1][0], atol=2e-3, rtol=1e-4)
            assert batch.content[path].tolist() == [False] + [True] * (len(path) - 1)
            seen.append(row)
    assert sorted(seen) == list(range(len(TEXTS)))


def test_a_shared_clause_runs_once_and_no_block_past_the_deepest(engine):
    tokens = {}
    for layer, block in enumerate(engine.blocks):
        block.mlp.register_forward_hook(lambda _, x, y, layer=layer: tokens.update({layer: y.shape[1]}))
    list(capture(engine, engine.encode(TEXTS[:2]), [0, 1], len_of_rows))
    once = 1 + len(TEXTS[0]) + len("leave.")
    assert tokens == {0: once, 1: once}


def len_of_rows(batch):
    return len(batch.rows)


def test_text_that_spells_a_special_token_stays_text(engine):
    assert engine.tokenizer.eos_token_id not in engine.encode(["the tag </s> ends it"])[0]


@given(SEQUENCES)
def test_a_tree_holds_each_prefix_once_and_spells_every_row(sequences):
    tree = TokenTree(sequences)
    assert len(tree.tokens) == len({tuple(row[: at + 1]) for row in sequences for at in range(len(row))})
    for row, path in zip(sequences, tree.paths, strict=True):
        assert tree.tokens[path[: len(row)]].tolist() == row
        assert tree.positions[path[: len(row)]].tolist() == list(range(len(row)))
    assert np.array_equal(tree.paths[tree.owners, tree.positions], np.arange(len(tree.tokens)))


@given(SEQUENCES, st.integers(1, 12))
def test_batches_keep_to_the_budget_and_cover_every_row(sequences, budget):
    order, taken = tree_order(sequences), []
    while len(taken) < len(order):
        batch = next_batch(sequences, order, len(taken), budget)
        assert len(TokenTree(sequences[row] for row in batch).tokens) <= max(
            budget, len(sequences[batch[0]]) + budget // 4
        )
        taken += batch
    assert taken == order
