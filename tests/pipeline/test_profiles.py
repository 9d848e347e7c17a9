import numpy as np
import pytest
import torch
from scipy import sparse

from pipeline.contrast import Thresholds, find_candidates
from pipeline.profiles import example_pairs, peak, recount, top_tokens, traces
from pipeline.retrieval import layer_groups, pooled_activations
from pipeline.sae import Sae
from tests.tiny import WIDTH


def letter_detector(engine, letter):
    """An SAE whose feature 0 fires on one letter alone, once that letter's embedding is made to stand out."""
    embeddings = engine.model.get_input_embeddings().weight
    embeddings[engine.encode([letter])[0][-1], 0] = 1000
    weights, zeros = torch.eye(WIDTH)[:2], torch.zeros(2)
    return Sae(0, weights, zeros, weights, torch.zeros(WIDTH), zeros + 500, zeros, "")


def test_a_planted_letter_is_all_that_lights_up_and_survives_rewording(engine):
    sae, texts = letter_detector(engine, "z"), ["At noon, a fizzy café.", "At noon, tea.", "A zoo", "A pen"] * 4
    found = traces(engine, {sae: [0, 1]}, texts)
    assert ["".join(token for token, _ in trace) for trace in found[0, 0]] == texts  # é is two tokens
    assert all((value > 0) == (token == "z") for trace in found[0, 0] for token, value in trace)
    table = top_tokens(found[0, 0][0::2])
    assert [(row.token, row.count, row.share_of_pool, row.share_of_texts) for row in table.rows] == [("z", 12, 1, 1.5)]
    again = recount(found, ["facet"] * 8, Thresholds())
    assert [(each.index, each.high, each.low, each.passes) for each in again.values()] == [
        (0, 8, 0, True),
        (1, 0, 0, False),
    ]


def test_a_trace_peaks_at_the_value_that_retrieval_pools(engine):
    weights, zeros = torch.randn(8, WIDTH, generator=torch.Generator().manual_seed(0)), torch.zeros(8)
    sae = Sae(2, weights, zeros, weights, torch.zeros(WIDTH), zeros, zeros, "", k=2)
    texts = ["We go out.", "We go", "No, naïve."]
    found = traces(engine, {sae: range(8)}, texts)
    peaks = np.array([[peak(trace) for trace in each] for each in found.values()]).T
    assert peaks == pytest.approx(pooled_activations(engine, [sae], texts)[0].toarray(), rel=1e-4)


def test_only_a_texts_three_strongest_active_tokens_enter_the_pool():
    table = top_tokens([[("a", 1), ("b", 4), ("c", 3), ("d", 2)], [("a", 0), ("b", 1)], [("a", 0)]])
    assert (table.firing_texts, table.pool) == (2, 4)
    rows = [(row.token, row.count, row.share_of_pool, row.share_of_texts) for row in table.rows]
    assert rows == [("b", 2, 0.5, 1), ("c", 1, 0.25, 0.5), ("d", 1, 0.25, 0.5)]


def test_examples_run_from_the_strongest_pair_to_the_weakest_that_fires():
    silent = [[("a", 0)]] * 12
    examples = example_pairs([[("a", strength)] for strength in range(12)], silent)
    assert [peak(high) for high, _ in examples] == [11, 9, 7, 5, 3, 1]
    assert example_pairs(silent, silent) == []


def test_named_features_come_first_with_their_real_counts_and_change_no_other():
    fires = np.zeros((20, 3))
    fires[0::2, 0], fires[:3, 1] = 1, 1
    pooled = {4: sparse.csr_array(fires), 7: sparse.csr_array(fires)}
    plain = find_candidates(pooled, ["facet"] * 10, Thresholds())
    found = find_candidates(pooled, ["facet"] * 10, Thresholds(), [(7, 1), (4, 2), (7, 0), (7, 1)])
    assert [(each.layer, each.index, each.high, each.low, each.named, each.passes) for each in found] == [
        (7, 1, 2, 1, True, False),
        (4, 2, 0, 0, True, False),
        (7, 0, 10, 0, True, True),
        (4, 0, 10, 0, False, True),
    ]
    assert found[-1] == plain[0]


def test_the_papers_saes_are_read_two_at_a_time_in_four_gigabytes():
    assert layer_groups(dict.fromkeys(range(32), 32_768), 4096, 4) == [[at, at + 1] for at in range(0, 32, 2)]
    assert layer_groups({1: 32_768, 2: 32_768}, 4096, 0.1) == [[1], [2]]
