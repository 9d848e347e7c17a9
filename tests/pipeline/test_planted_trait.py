"""The whole Person pipeline, where the answer is known: a trait direction is planted in a tiny model and an SAE."""

import random

import numpy as np
import pytest
import torch
from scipy import sparse
from statsmodels.stats.contingency_tables import mcnemar
from statsmodels.stats.multitest import multipletests
from transformers import AutoModelForCausalLM

from pipeline.contrast import Thresholds, find_candidates
from pipeline.engine import load_engine
from pipeline.errors import TriadError
from pipeline.probing import Probe, response_families
from pipeline.retrieval import pooled_activations
from pipeline.sae import Sae, TrainingConfig, train_saes
from tests.tiny import WIDTH, byte_tokenizer, save_tiny

HIGH, LOW, NEUTRAL = "XYZ", "xyz", "abcdefgh"
PLANTED, LAYER, PAIRS = 7, 1, 100
DIRECTION = torch.eye(WIDTH)[0]


@pytest.fixture(scope="module")
def engine(tmp_path_factory):
    """Only the letters X, Y and Z write the direction, x, y and z write its opposite, and their logits read it."""
    folder = save_tiny(tmp_path_factory.mktemp("planted"))
    model, tokenizer = AutoModelForCausalLM.from_pretrained(folder), byte_tokenizer()
    with torch.no_grad():
        for block in model.model.layers:
            for writer in (block.self_attn.o_proj, block.mlp.down_proj):
                writer.weight *= 0.02
                writer.weight[0] = 0
        for table in (model.model.embed_tokens.weight, model.lm_head.weight):
            table[:, 0] = 0
            table[tokenizer.convert_tokens_to_ids(list(HIGH)), 0] = 2
            table[tokenizer.convert_tokens_to_ids(list(LOW)), 0] = -2
    model.save_pretrained(folder)
    return load_engine(folder, device="cpu")


@pytest.fixture(scope="module")
def sae():
    weights = torch.randn(64, WIDTH, generator=torch.Generator().manual_seed(0))
    weights[:, 0] = 0
    weights = torch.nn.functional.normalize(weights)
    weights[PLANTED] = DIRECTION
    threshold = torch.full((64,), 0.5)
    return Sae(
        LAYER, weights, torch.zeros(64), weights.clone(), torch.zeros(WIDTH), threshold, threshold * 4, "planted"
    )


def make_pairs(count, seed=0):
    pick = random.Random(seed).choices
    clauses = ["".join(pick(NEUTRAL, k=8)) for _ in range(count)]
    return [tuple(clause + "".join(pick(pole + NEUTRAL[:4], k=4)) for pole in (HIGH, LOW)) for clause in clauses]


def retrieve(engine, sae, pairs):
    [pooled] = pooled_activations(engine, [sae], [text for pair in pairs for text in pair])
    return pooled, find_candidates({LAYER: pooled}, ["one", "two"] * (len(pairs) // 2), Thresholds())


def score(text):
    return sum(map(text.count, HIGH)) - sum(map(text.count, LOW))


def test_retrieval_finds_the_planted_feature_with_its_true_counts(engine, sae):
    pairs = make_pairs(PAIRS)
    best = retrieve(engine, sae, pairs)[1][0]
    marked = [score(high) > 0 for high, _ in pairs]
    assert (best.index, best.high, best.low) == (PLANTED, sum(marked), 0)
    assert best.facets == {"one": (sum(marked[::2]), 0, 50), "two": (sum(marked[1::2]), 0, 50)}


def test_shuffled_labels_find_nothing_at_the_stated_q(engine, sae):
    pooled, generator = retrieve(engine, sae, make_pairs(PAIRS))[0], np.random.default_rng(0)
    found = []
    for _ in range(200):
        order = generator.permuted(np.arange(2 * PAIRS).reshape(-1, 2), axis=1).ravel()
        found.append(bool(find_candidates({LAYER: pooled[order]}, ["one"] * PAIRS, Thresholds())))
    assert np.mean(found) <= 0.05


def test_steering_the_planted_feature_moves_the_score_both_ways(engine, sae):
    probes = [Probe(LAYER, sae.steering_vector(PLANTED), question) for question in ("abc", "hg fe", "dd")]
    low, middle, high = np.sum([[score(r.text) for r in f] for f in response_families(engine, probes, [-1, 0, 1])], 0)
    assert low < min(middle, 0) and high > max(middle, 0)


def test_a_trained_sae_recovers_the_direction_without_seeing_the_poles(engine):
    pairs, config = make_pairs(PAIRS), TrainingConfig(features=32, k=2, steps=300)
    [(trained, quality)] = train_saes(engine, pairs, [LAYER], config)
    best = retrieve(engine, trained, pairs)[1][0]
    assert np.sign(best.high - best.low) * (trained.decoder[best.index] @ DIRECTION) > 0.7
    assert quality.explained_variance > 0.8 and quality.l0 <= 2
    [(swapped, _)] = train_saes(engine, [pair[::-1] for pair in pairs], [LAYER], config)
    assert swapped.to_bytes() == trained.to_bytes() == Sae.from_bytes(trained.to_bytes()).to_bytes()


def test_the_first_position_never_counts(engine, sae):
    engine.tokenizer.backend_tokenizer.post_processor, usual = None, engine.tokenizer.backend_tokenizer.post_processor
    try:
        [pooled] = pooled_activations(engine, [sae], ["Xabc", "aXbc"])
    finally:
        engine.tokenizer.backend_tokenizer.post_processor = usual
    assert (pooled[:, [PLANTED]].toarray().ravel() > 0).tolist() == [False, True]


def test_a_feature_with_no_phi_is_refused(sae):
    with pytest.raises(TriadError, match="no maximum activation"):
        Sae(**{name: getattr(sae, name) for name in sae.__dataclass_fields__} | {"phi": sae.phi * 0}).steering_vector(0)


def test_pooling_depends_on_no_batch_size_and_holds_only_one_batch(engine, sae):
    texts, sizes = [text for pair in make_pairs(400) for text in pair], []
    [whole] = pooled_activations(engine, [sae], texts)
    engine.token_budget, usual = 64, engine.token_budget
    with engine.blocks[LAYER].mlp.register_forward_hook(lambda _, x, y: sizes.append(y.shape[1])):
        [pieces] = pooled_activations(engine, [sae], texts)
    engine.token_budget = usual
    assert max(sizes) <= 64
    np.testing.assert_allclose(pieces.toarray(), whole.toarray(), atol=1e-5)


def test_p_and_q_match_statsmodels():
    fires = np.random.default_rng(1).random((120, 30)) < np.tile([np.linspace(0.2, 0.9, 30), np.full(30, 0.4)], (60, 1))
    high, low = fires[0::2], fires[1::2]
    p = [mcnemar([[0, (h & ~n).sum()], [(~h & n).sum(), 0]]).pvalue for h, n in zip(high.T, low.T, strict=True)]
    found = find_candidates({0: sparse.csr_array(fires)}, ["one"] * 60, Thresholds(0, 0, 1))
    assert len(found) > 25
    expected = np.array([p, multipletests(p, method="fdr_bh")[1]]).T
    np.testing.assert_allclose([(each.p, each.q) for each in found], expected[[each.index for each in found]])


@pytest.mark.parametrize(("high", "low", "kept"), [(100, 20, True), (100, 21, False), (99, 0, False), (20, 100, True)])
def test_the_papers_thresholds_hold_at_their_edges(high, low, kept):
    fires = np.zeros((1000, 1))
    fires[0 : 2 * high : 2] = fires[1 : 2 * low : 2] = 1
    assert bool(find_candidates({0: sparse.csr_array(fires)}, ["one"] * 500, Thresholds())) == kept
