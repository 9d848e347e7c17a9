from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipeline.errors import TriadError
from pipeline.manifold import tcr, transitions
from pipeline.manifold.behaviour import Behaviour, choice_entropy, embedding_variance
from pipeline.manifold.reliability import reliability, sums_of_squares
from pipeline.manifold.triplets import Rule, mine
from pipeline.manifold.tuning import tune


def behaving(traits, seed=0, noise=0.2):
    """Answers that follow from hidden traits."""
    generator = np.random.default_rng(seed)
    choices = np.einsum("pt,tqo->pqo", traits, generator.normal(size=(traits.shape[1], 6, 4))).argmax(2)
    said = np.einsum("pt,tqw->pqw", traits, generator.normal(size=(traits.shape[1], 5, 8)))
    said += noise * generator.normal(size=said.shape)
    return Behaviour(choices, (said / np.linalg.norm(said, axis=2, keepdims=True)).astype(np.float32))


def test_distance_is_a_third_choices_and_two_thirds_embeddings():
    behaviour = Behaviour(
        np.array([[0, 1, 2, 3], [0, 1, 2, 0]]), np.array([[[1, 0], [1, 0]], [[1, 0], [0, 1]]], dtype=float)
    )
    assert {name: each[0, 1] for name, each in behaviour.distances().items()} == pytest.approx(
        {"choice": 0.25, "embedding": 0.5, "combined": 0.25 / 3 + 1 / 3}
    )
    assert replace(behaviour, choices=np.zeros((2, 0))).labels == ["embedding"]
    assert choice_entropy(behaviour.choices) == pytest.approx([0, 0, 0, np.log(2)])
    assert embedding_variance(behaviour.embeddings) == pytest.approx([0, 0.5])


@given(st.integers(0, 1000), st.sampled_from([1, 1.5, 3, 30]), st.integers(1, 900))
def test_mining_finds_and_counts_exactly_the_triplets_that_exist(seed, margin, count):
    behaviour = behaving(np.random.default_rng(seed).normal(size=(41, 4)), seed)
    for labels, mined in mine(behaviour, Rule(count=count, margin=margin, seed=seed)).items():
        far = behaviour.distances()[labels]
        ranked = np.sort(far + np.diag(np.full(41, np.nan)))[:, :-1]
        exist = np.array(
            [sum(n >= margin * p - 1e-9 and n > p + 1e-9 for p, n in product(row[:2], row[-8:])) for row in ranked]
        )
        assert mined.existing[margin] == exist.sum() and mined.margin == margin
        assert len({*map(tuple, mined.triplets)}) == len(mined.triplets) == min(count, exist.sum())
        anchor, positive, negative = mined.triplets.T
        near, away = far[anchor, positive], far[anchor, negative]
        assert (near <= ranked[anchor, 1]).all() and (away >= ranked[anchor, -8]).all() and (anchor != positive).all()
        assert (away >= margin * near - 1e-9).all() and (away > near).all()
        drawn = np.bincount(anchor, minlength=41)
        assert (drawn >= np.minimum(exist, drawn.max() - 1)).all()


def test_the_margin_is_lowered_only_when_asked_and_no_further_than_needed():
    behaviour = behaving(np.random.default_rng(0).normal(size=(60, 30)), noise=3)
    assert len(mine(behaviour, Rule())["combined"].triplets) < 50
    mined = mine(behaviour, Rule(enough=200))["combined"]
    assert mined.margin == max(margin for margin, count in mined.existing.items() if count >= 200) < 3


def test_a_tie_is_wrong_and_intervals_resample_anchors():
    assert tcr.consistent(np.array([[1, 2], [2, 2], [0, 0], [3, 2]])).tolist() == [True, False, False, False]
    anchors = np.repeat(np.arange(20), 100)
    first, second = tcr.rates(anchors, {"half": anchors % 2 == 0, "all": anchors >= 0})
    assert first["tcr"]["value"] == second["gain"]["value"] == 0.5
    assert first["tcr"]["high"] - first["tcr"]["low"] > 0.35  # over 2,000 separate triplets it would be 0.04


def test_path_scores():
    traits = np.array([[1, 5, 3], [2, 4, 1], [4, 4, 2], [3, 1, 3]], dtype=float)
    assert transitions.smoothness(traits) == pytest.approx(4 / 6)
    assert transitions.monotonicity(traits) == pytest.approx(10 / 12)
    assert transitions.smoothness(traits[:, 2:]) is None
    assert transitions.consistency(np.array([[1, 0], [1, 0], [0, 1]])) == pytest.approx(1 / 3)


def test_reliability_is_the_share_of_a_vector_that_is_not_noise():
    generator = np.random.default_rng(0)
    shifts = generator.normal(size=(80, 1, 1, 50)) * [[0], [1]] + generator.normal(size=(80, 4, 2, 50)) * 2
    shifts += 9 * generator.normal(size=(1, 4, 2, 50))  # what each probe does to everyone
    assert reliability(sums_of_squares(shifts[:30]) + sums_of_squares(shifts[30:])) == pytest.approx([0, 0.5], abs=0.05)


@pytest.fixture(scope="module")
def planted():
    """One layer holds the traits, under louder directions that have nothing to do with behaviour."""
    generator = np.random.default_rng(0)
    traits, junk = generator.normal(size=(160, 3)), generator.normal(size=(160, 12))
    readings = {("last", 1): lambda: junk, ("mean", 2): lambda: np.c_[traits, 1.5 * junk[:, :6]]}
    return readings, behaving(traits), np.arange(160) < 90


def test_tuning_finds_the_layer_and_a_better_metric_without_seeing_held_out_behaviour(planted):
    readings, behaviour, validation = planted
    found = tune(readings, ("last", 1), behaviour, validation, Rule())
    assert found["chosen"]["layer"] == 2 and found["chosen"]["metric"].startswith("learnt")
    assert all(found["tables"][-1][part][1]["gain"]["low"] > 0.05 for part in ("reading", "metric"))

    scrambled = behaviour.of(np.r_[:90, np.random.default_rng(1).permutation(np.r_[90:160])])
    blind = tune(readings, ("last", 1), scrambled, validation, Rule())
    assert all(blind[name] == found[name] for name in ("chosen", "readings", "metrics"))
    assert blind["tables"][-1]["metric"][1]["tcr"]["value"] == pytest.approx(0.5, abs=0.08)


def test_tuning_needs_enough_personas_on_both_sides(planted):
    with pytest.raises(TriadError, match="has 150 and 10"):
        tune(planted[0], ("last", 1), planted[1], np.arange(160) < 150, Rule())
