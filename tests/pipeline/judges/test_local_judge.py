import numpy as np
import pytest
from scipy import stats

from pipeline.embedding import Embedder
from pipeline.judges.local import Criteria, LocalJudge, rank_test
from pipeline.judges.verdicts import Finding, orientation

ALPHAS = [-1, -0.5, -0.25, 0, 0.25, 0.5, 1]
RISING = [
    "I stay at home alone and read in silence.",
    "I would rather keep to myself in a quiet room.",
    "I might go for a short while and stand at the edge.",
    "I walk down the road to see the festival.",
    "I join a few friends and we chat.",
    "I talk with everyone and laugh with the crowd!",
    "I love this party, I dance and cheer with all my friends!",
]


@pytest.fixture(scope="module")
def judge():
    high = ["I love a big party and dance with the crowd.", "I chat and laugh with all my friends."]
    low = ["I stay home alone with a book.", "I keep to myself in a quiet, silent room."]
    return LocalJudge(Embedder("sentence-transformers/all-MiniLM-L6-v2", device="cpu"), high, low, Criteria())


def test_a_steady_shift_is_found_in_either_direction(judge):
    up, down = judge.judge(ALPHAS, [RISING, RISING[::-1]])
    assert (up.finding, up.direction, down.finding, down.direction) == (Finding.SHIFT, 1, Finding.SHIFT, -1)
    assert (orientation([down], 1), orientation([up, down], -1)) == (-1, -1)


def test_replies_that_do_not_move_steadily_are_no_shift(judge):
    jumbled, same = [RISING[at] for at in (3, 6, 0, 5, 1, 4, 2)], [RISING[3]] * 7
    assert [each.finding for each in judge.judge(ALPHAS, [jumbled, same])] == [Finding.NO_SHIFT] * 2


@pytest.mark.parametrize(
    "broken",
    ["", "party party party party party party party", "!!! ?? ** ((( ))) party", "xqzvrt plonkrzzt wubzqf party"],
)
def test_one_broken_reply_spoils_a_family(judge, broken):
    [verdict] = judge.judge(ALPHAS, [[*RISING[:-1], broken]])
    assert (verdict.finding, verdict.direction) == (Finding.INCOHERENT, 0)


def test_the_rank_test_is_exact():
    scores = np.array([0.1, 0.5, 0.2, 0.2, 0.9, 0.7, 1.3])
    exact = stats.permutation_test(
        (scores,), lambda y: np.corrcoef(stats.rankdata(y), range(7))[0, 1], permutation_type="pairings"
    )
    rho, p = rank_test(ALPHAS, scores)
    assert (rho, p) == pytest.approx((stats.spearmanr(ALPHAS, scores).statistic, exact.pvalue))


def test_three_replies_move_if_their_ends_are_readable_far_apart_and_on_either_side_of_the_middle(judge):
    low, middle, high = RISING[::3]
    families = [
        [low, middle, high],
        [high, middle, low],
        [middle, high, low],
        [middle] * 3,
        [low, middle, "party " * 30],
    ]
    assert judge.moves(families, 0.75) == [True, True, False, False, False]
    assert judge.moves(families[:1], 5) == [False]
