import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from statsmodels.stats import inter_rater

from pipeline.agreement import coefficients, raters
from pipeline.agreement.files import read_ratings
from pipeline.agreement.ratings import Ratings
from pipeline.agreement.system import judge_accuracy, share
from pipeline.errors import TriadError

TABLES = st.integers(2, 5).flatmap(
    lambda n: st.lists(st.lists(st.integers(0, 3), min_size=n, max_size=n), min_size=3, max_size=25)
)


def ratings_of(table):
    return Ratings.from_records(
        (item, rater, label) for item, row in enumerate(table) for rater, label in enumerate(row)
    )


def value(estimate):
    return np.nan if estimate is None else estimate.value


@pytest.mark.parametrize(
    ("file", "name", "level", "expected"),
    [
        ("agreement/diagnoses.csv", "fleiss_kappa", "nominal", 0.430245),
        ("agreement/diagnoses.csv", "krippendorff_alpha", "nominal", 0.433410),
        ("agreement/4observers_12units.csv", "krippendorff_alpha", "nominal", 0.743421),
        ("agreement/4observers_12units.csv", "krippendorff_alpha", "ordinal", 0.815388),
        ("agreement/4observers_12units.csv", "krippendorff_alpha", "interval", 0.849107),
        ("agreement/4observers_12units.csv", "krippendorff_alpha", "ratio", 0.797403),
        ("agreement/3coders_15units.csv", "krippendorff_alpha", "nominal", 0.691358),
        ("agreement/3coders_15units.csv", "krippendorff_alpha", "interval", 0.810845),
        ("agreement/cac.raw4raters.csv", "fleiss_kappa", "nominal", 0.76117),
        ("agreement/cac.raw4raters.csv", "krippendorff_alpha", "nominal", 0.74342),
    ],
)
def test_published_values(outside_data, file, name, level, expected):
    found = raters.agreement(read_ratings(outside_data / file), level).coefficients[name]
    assert found.value == pytest.approx(expected, abs=0.6 * 10 ** -max(5, len(str(expected)) - 2))
    assert found.low < found.value < found.high


@pytest.mark.parametrize(
    "name", ["ratings_excel_semicolon.csv", "ratings_long_mixed_case.csv", "ratings_unicode_text.txt"]
)
def test_the_published_ratings_as_spreadsheets_save_them(outside_data, name):
    found = raters.agreement(read_ratings(outside_data / "awkward" / name))
    assert (found.items, found.coefficients["fleiss_kappa"].value) == (30, pytest.approx(0.430245, abs=1e-6))
    assert [round(each.value, 3) for each in found.categories.values()] == [0.245, 0.245, 0.520, 0.471, 0.566]


@given(TABLES)
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_fleiss_and_cohen_match_statsmodels(table):
    ratings, table = ratings_of(table), np.array(table)
    expected = inter_rater.fleiss_kappa(inter_rater.aggregate_raters(table)[0])
    assert value(raters.agreement(ratings).coefficients["fleiss_kappa"]) == pytest.approx(
        expected, nan_ok=True, abs=1e-9
    )
    first = next(raters.pairs(ratings))
    expected = inter_rater.cohens_kappa(inter_rater.to_table(table[:, :2])[0], return_results=False)
    assert value(first.cohen_kappa) == pytest.approx(expected, nan_ok=True, abs=1e-9)


@given(TABLES)
def test_the_confusion_table_counts_every_pair_of_ratings_once(table):
    found = raters.confusion(ratings_of(table))
    assert np.array_equal(found, found.T)
    assert np.triu(found).sum() == len(table) * len(table[0]) * (len(table[0]) - 1) // 2


def test_ac1_and_one_against_the_rest_on_a_table_worked_by_hand():
    ratings = ratings_of(["yyy", "yyn", "nnn", "yyy"])
    observed, yes = (1 + 1 / 3 + 1 + 1) / 4, 8 / 12
    chance = 2 * yes * (1 - yes)
    assert raters.agreement(ratings).coefficients["gwet_ac1"].value == pytest.approx((observed - chance) / (1 - chance))
    third = list(raters.against_the_rest(ratings))[2]  # agrees on 3 of 4; says yes on a half, the rest on 3 of 4
    assert (third.raw_agreement.value, third.cohen_kappa.value) == pytest.approx((0.75, 0.5))


def test_one_category_is_undefined_with_the_reason():
    found = raters.agreement(ratings_of(["aaa", "aaa"]))
    assert [name for name, estimate in found.coefficients.items() if estimate] == ["raw_agreement"]
    assert found.why_undefined == raters.ONE_CATEGORY
    assert raters.agreement(ratings_of([])).why_undefined == raters.NO_PAIRS


def test_a_skip_is_no_label_and_a_duplicate_is_an_error():
    found = raters.agreement(ratings_of([["a", "a"], ["b", None], ["b", "b"]]))
    assert (found.items, found.single) == (2, 1)
    with pytest.raises(TriadError, match="“ann” rated item “1” more than once"):
        Ratings.from_records([(1, "ann", "a"), (1, "ann", "a")])


def test_the_judges_figures_on_the_papers_counts_also_from_a_sample():
    for rate in (1, 1 / 5):  # of 437 rejections, 35 were valid
        counts = [103, 183, round(35 * rate), round(402 * rate)]
        weights = np.repeat([1, 1, *[437 / sum(counts[2:])] * 2], counts)
        found = judge_accuracy(np.repeat([1, 1, 0, 0], counts), np.repeat([1, 0, 1, 0], counts), weights)
        assert [each.value for each in (found.recall, found.precision, found.cohen_kappa)] == pytest.approx(
            [0.746, 0.360, 0.31], abs=0.005
        )


@pytest.mark.parametrize(("items", "shares"), [(40, [0.5, 0.3, 0.2]), (150, [0.8, 0.2]), (600, [0.5, 0.3, 0.2])])
def test_the_intervals_cover_about_95_percent(items, shares):
    """Each of three simulated raters gives an item's true label, or with chance 0.3 guesses."""
    generator = np.random.default_rng(0)

    def simulate(count):
        truth = generator.choice(len(shares), (count, 1), p=shares)
        guesses = generator.choice(len(shares), (count, 3), p=shares)
        return np.where(generator.random((count, 3)) < 0.7, truth, guesses)

    kappa, chance = 0.7**2, np.square(shares).sum()
    observed = chance + kappa * (1 - chance)
    ac1 = coefficients.beyond_chance(observed, (1 - chance) / (len(shares) - 1))
    covered = []
    for _ in range(400):
        ratings = ratings_of(simulate(items).tolist())
        found = [*raters.agreement(ratings).coefficients.values(), next(raters.pairs(ratings)).cohen_kappa]
        covered.append(
            [
                each.low <= true <= each.high
                for each, true in zip(found, [kappa, kappa, ac1, observed, kappa], strict=True)
            ]
        )
    print("coverage", items, np.mean(covered, 0))
    assert np.mean(covered, 0) == pytest.approx([0.95] * 5, abs=0.03)


def test_an_interval_is_seeded():
    hits, totals = [3, 1, 2, 0, 3, 3, 2] * 9, [3] * 63
    assert share(hits, totals, seed=1) == share(hits, totals, seed=1)
    assert share(hits, totals).value == pytest.approx(2 / 3)
