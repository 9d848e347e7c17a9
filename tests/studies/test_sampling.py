from collections import Counter

from hypothesis import given
from hypothesis import strategies as st

from studies.corpus.sampling import in_turns, quotas, shuffled


def test_500_pairs_over_six_facets_give_the_two_left_over_to_facets_that_have_them():
    available = dict.fromkeys("abcd", 83) | {"e": 84, "f": 200}
    assert quotas(available, 500, seed=0) == dict.fromkeys("abcd", 83) | {"e": 84, "f": 84}


@given(st.lists(st.integers(0, 12), min_size=1, max_size=6), st.integers(0, 80), st.integers(0, 99))
def test_no_situation_gives_two_more_than_one_that_has_pairs_left(sizes, count, seed):
    situations = {str(at): [f"{at} {number}" for number in range(size)] for at, size in enumerate(sizes)}
    drawn = in_turns(situations, count, seed)
    assert len(set(drawn)) == len(drawn) == min(count, sum(sizes))
    given = Counter(pair.split()[0] for pair in drawn)
    most = max(given.values(), default=0)
    assert all(given[key] >= most - 1 for key, pairs in situations.items() if given[key] < len(pairs))


def test_a_draw_follows_the_seed_and_survives_the_loss_of_another_key():
    order = shuffled("abcdefgh", 1)
    assert order != shuffled("abcdefgh", 2)
    assert shuffled("hgfedcb", 1) == [key for key in order if key != "a"]
