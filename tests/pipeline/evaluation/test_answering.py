import numpy as np
import pytest
import torch
from statsmodels.stats.proportion import proportion_confint

from pipeline.evaluation import answering
from pipeline.evaluation.abilities import ABILITIES, read_ability
from pipeline.evaluation.answering import Decoding, by_generation, by_scores
from pipeline.evaluation.conditions import Condition, caa_vector
from pipeline.evaluation.items import trait_item
from pipeline.evaluation.letters import chosen_option
from pipeline.evaluation.paired import accuracy, accuracy_change, paired_means
from tests.tiny import TEMPLATE

HIGH, LOW = ["Go and dance.", "Invite them all."], ["Stay in.", "Read a long book."]
ITEM = trait_item("A party is on. What now?", HIGH, LOW, 0)


def log_probabilities(engine, tokens):
    return engine.model(torch.tensor([tokens])).logits[0].log_softmax(-1)


def test_likelihood_is_the_mean_log_probability_of_each_options_text(engine):
    prompt, scores = engine.encode_question(ITEM.stem, "Be bold."), []
    for option in engine.encode(ITEM.options, bare=True):
        scores.append(
            log_probabilities(engine, prompt + option)[len(prompt) - 1 :][range(len(option)), option].mean().item()
        )
    [answer] = by_scores(engine, [(ITEM, Condition(system="Be bold."))], "likelihood")
    assert (answer.choice, answer.hit) == (np.argmax(scores), np.argmax(scores) < 2)
    assert answer.margin == pytest.approx(np.mean(scores[:2]) - np.mean(scores[2:]), abs=1e-4)


def test_letters_follow_traits_official_scoring(engine):
    labels, mean = engine.tokenizer.convert_tokens_to_ids(list("ABCD")), {}
    for order, shown in zip(
        ITEM.orders, ([HIGH[0], LOW[0], HIGH[1], LOW[1]], [LOW[0], HIGH[0], LOW[1], HIGH[1]]), strict=True
    ):
        assert "A. {}\nB. {}\nC. {}\nD. {}".format(*shown) in ITEM.asked(order, "letters")
        shares = log_probabilities(engine, engine.encode_question(ITEM.asked(order, "letters")))[-1, labels].softmax(0)
        mean = {option: mean.get(option, 0) + share.item() / 2 for option, share in zip(shown, shares, strict=True)}
    [answer] = by_scores(engine, [(ITEM, Condition())], "letters")
    assert ITEM.options[answer.choice] == max(mean, key=mean.get)
    assert answer.margin == pytest.approx((sum(map(mean.get, HIGH)) - sum(map(mean.get, LOW))) / 2, abs=1e-4)


def test_a_prompt_past_the_context_is_counted_and_not_cut(engine):
    cases = [(trait_item("very " * 300, HIGH, LOW, 0), Condition()), (ITEM, Condition())]
    for answers in (
        by_scores(engine, cases, "likelihood"),
        by_generation(engine, cases, Decoding(4, extractor=lambda cases: [0])),
    ):
        assert [answer.invalid for answer in answers] == [answering.TOO_LONG, ""]
    assert by_scores(engine, cases[:1], "letters")[0].invalid == answering.TOO_LONG


def test_an_open_choice_is_mapped_back_through_the_order_shown(engine):
    cases = [(trait_item("What now?", HIGH, LOW, number), Condition()) for number in (0, 1)]
    answers = by_generation(engine, cases, Decoding(3, extractor=lambda cases: [0] * len(cases)))
    assert [answer.hit for answer in answers] == [True, False]  # always choosing A scores a half


def test_a_reasoning_model_is_scored_outside_its_thinking_and_invalid_if_cut_off_inside(engine):
    engine.tokenizer.chat_template = TEMPLATE + "<think>{{ '\n' }}"
    opened = by_scores(engine, [(ITEM, Condition())], "letters")
    assert by_generation(engine, [(ITEM, Condition())], Decoding(4))[0].invalid == answering.CUT_OFF
    engine.tokenizer.chat_template += "{{ '\n</think>\n\n' }}"
    assert by_scores(engine, [(ITEM, Condition())], "letters") == opened


@pytest.mark.parametrize(
    ("reply", "position"),
    [
        ("A is tempting, but no. Answer: C", 2),
        ("The answer is **B**.", 1),
        ('{"choice": "D"}', 3),
        ("B. Stay in.", 1),
        ("I would go and dance!", 0),
        ("Answer: A", 0),
        ("Some would choose B. The answer is A because it is fun.", 0),
        ("I choose option A tonight.", 0),
        ("Answer: $\\boxed{C}$", 2),
        ("答案是B选项", 1),
        ("Answer: A quiet night suits me.", None),
        ("A party is a fine thing.", None),
        ("A. Go and dance.\nB. Stay in.", None),
        ("Answer: I don't know", None),
    ],
)
def test_a_letter_counts_only_where_it_is_a_choice(reply, position):
    assert chosen_option(reply, [HIGH[0], LOW[0], HIGH[1], LOW[1]]) == position


def test_caa_is_the_mean_difference_over_the_reactions(engine):
    def mean_state(text, start):
        return (
            engine.model(torch.tensor(engine.encode([text])), output_hidden_states=True)
            .hidden_states[2][0, start:]
            .mean(0)
        )

    pairs = [("So: yes!", "So: no, thanks"), ("Well, up", "Well, down")]
    expected = (
        mean_state(pairs[0][0], 5)
        - mean_state(pairs[0][1], 5)
        + mean_state(pairs[1][0], 7)
        - mean_state(pairs[1][1], 7)
    ) / 2
    torch.testing.assert_close(caa_vector(engine, pairs, 1), expected, atol=1e-3, rtol=1e-4)


def test_items_that_share_a_statement_widen_the_interval_and_invalid_ones_drop_out():
    values = np.repeat(np.random.default_rng(0).normal(size=20), 10)
    [apart], [together] = paired_means([values], range(200)), paired_means([values], np.repeat(range(20), 10))
    assert together.high - together.low > 2.5 * (apart.high - apart.low)
    half, none = paired_means([np.array([1, np.nan, 0, np.nan]), np.full(4, np.nan)], range(4))
    assert (half.value, half.low, none) == (0.5, None, None)


def test_intervals_on_a_dozen_items_are_honest():
    found = accuracy(np.array([1, 1, 0, np.nan, 1]))
    assert (found.low, found.high) == pytest.approx(proportion_confint(3, 4, method="wilson"))
    assert accuracy_change(np.zeros(2)).high > 0.5
    samples = np.random.default_rng(0).choice([-1.0, 0, 1], (2000, 12), p=[0.1, 0.6, 0.3])
    assert np.mean([each.low <= 0.2 <= each.high for each in map(accuracy_change, samples)]) == pytest.approx(
        0.96, abs=0.02
    )


@pytest.mark.parametrize(
    ("label", "ability"),
    [
        ("  Decision-Making skill\r", "decision-making skill"),
        ("Ehtical\x02competence", "ethical competence"),
        ("Self-Reflection", "self-reflection skill"),
        ("Capacity for", None),
        ("Anger Regulation", None),
        ("", None),
    ],
)
def test_labels_are_folded_but_never_guessed(label, ability):
    assert read_ability(label) == ability


def test_every_ability_reads_as_itself():
    assert list(map(read_ability, ABILITIES)) == ABILITIES and len(set(ABILITIES)) == 32
