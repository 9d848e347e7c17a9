"""Opening and closing rounds, guidelines, gold items, and the admin's pages."""

from collections import Counter

import pytest

from annotation import progress, rounds
from annotation.models import Event, Round, Vote
from annotation.outcomes import decisions
from annotation.tasks import JUDGE_AUDIT, JUDGE_RELIABILITY
from pipeline.errors import TriadError
from tests.annotation.reviewing import Tab, client_of, feature, situation, start, state, url, vote_all


def test_equal_drafts_make_one_item_and_the_seed_sets_the_order(cast):
    orders = []
    for seed in (1, 1, 2):
        round = start(cast, drafts=[situation(number % 10) for number in range(20)], seed=seed)
        orders.append(list(round.items.values_list("title", flat=True)))
        rounds.set_closed(round=round, closed=True, by=cast.admin)
    assert len(orders[0]) == 10
    assert orders[0] == orders[1] != orders[2]


def test_a_sample_records_what_it_was_drawn_from(cast):
    drafts = [feature(number, "valid" if number < 3 else "invalid") for number in range(11)]
    round = start(cast, JUDGE_AUDIT, drafts, sample=rounds.per_group(lambda label, n: n if label == "valid" else 2))
    assert round.population == {"Extraversion": {"valid": 3, "invalid": 8}}
    assert Counter(round.items.values_list("system_label", flat=True)) == {"valid": 3, "invalid": 2}


def test_an_empty_round_is_refused(cast):
    with pytest.raises(TriadError, match="nothing to review"):
        start(cast, drafts=0)


def test_a_round_whose_opening_failed_is_never_seen(cast, monkeypatch):
    monkeypatch.setattr(rounds.items, "add_items", lambda *args: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        start(cast)
    assert client_of(cast.reviewers[0]).get(url("review", Round.objects.get())).status_code == 404
    monkeypatch.undo()
    assert list(rounds.rounds_of(cast.study)) == []
    assert start(cast).size == 1


def test_two_rounds_that_show_the_same_kind_of_item_are_never_open_together(cast):
    audit = start(cast, JUDGE_AUDIT)
    with pytest.raises(TriadError, match="still open"):
        start(cast, JUDGE_RELIABILITY)
    rounds.set_closed(round=audit, closed=True, by=cast.admin)
    start(cast, JUDGE_RELIABILITY)
    with pytest.raises(TriadError, match="still open"):
        rounds.set_closed(round=audit, closed=False, by=cast.admin)


def test_an_audit_and_its_arbitration_close_and_reopen_together_and_once(cast):
    audit, admin = start(cast, JUDGE_AUDIT), client_of(cast.admin)
    for name, still_open in (("close-round", 0), ("reopen-round", 2)):
        assert [admin.post(url(name, audit)).url for _ in range(2)] == [audit.get_absolute_url()] * 2
        assert Round.objects.filter(closed_at=None).count() == still_open
    assert Event.objects.count() == 3


def test_a_vote_records_the_guideline_that_was_on_screen(cast):
    round, admin = start(cast, drafts=2), client_of(cast.admin)
    tab = Tab(cast.reviewers[0], round)
    for _ in range(2):
        admin.post(url("guideline", round), {"text": "Think of a stranger."})
    assert "Think of a stranger." in tab.vote("none").html
    tab.vote("none")
    assert list(Vote.objects.order_by("pk").values_list("guideline__version", flat=True)) == [1, 2]
    assert cast.study.guidelines.count() == 2


def test_a_gold_item_goes_to_every_reviewer_and_never_to_a_panel_and_needs_their_votes_to_count(cast):
    round = start(cast, JUDGE_AUDIT)
    client_of(cast.admin).post(url("gold", round, round.items.get().pk), {"label": "invalid"})
    vote_all(cast.reviewers[:2], round, "valid", "unsure")
    assert (state(round), decisions(cast.study, [JUDGE_AUDIT])) == (("decided", "invalid", "gold"), {})
    vote_all(cast.reviewers[2:], round, *["invalid"] * 3)
    assert [each.source for each in decisions(cast.study, [JUDGE_AUDIT]).values()] == ["majority"]
    assert (Vote.objects.count(), round.arbitration.items.count()) == (5, 0)


def test_gold_needs_one_of_the_items_answers_and_an_item_that_nobody_has_opened(cast):
    round = start(cast)
    item = round.items.get()
    with pytest.raises(TriadError, match="Choose one of"):
        rounds.set_gold(item=item, label="valid", by=cast.admin)
    for label in ("Warmth", ""):
        rounds.set_gold(item=item, label=label, by=cast.admin)
    assert (state(round)[0], round.items.get().free) == ("open", 3)
    vote_all(cast.reviewers, round, "none")
    with pytest.raises(TriadError, match="no reviewer has opened"):
        rounds.set_gold(item=item, label="Warmth", by=cast.admin)


def test_progress_counts_each_reviewers_work_and_links_to_all_of_it(cast):
    round, user = start(cast, drafts=3), cast.reviewers[0]
    rounds.set_gold(item=round.items.first(), label="none", by=cast.admin)
    Tab(user, round).vote("none").send("skip").vote("Warmth")
    rows = {row["reviewer"]: (row["voted"], row["skipped"]) for row in progress.by_reviewer(round)}
    assert rows == {each.pk: (2, 1) if each == user else (0, 0) for each in cast.reviewers}
    admin, link = client_of(cast.admin), f"{url('items', round)}?reviewer={user.pk}&gold=included"
    assert link.replace("&", "&amp;") in admin.get(url("round", round)).text
    assert len(admin.get(link).context["page"]) == 2


@pytest.mark.parametrize("name", ["round", "items", "item", "report-reviewers"])
def test_admins_see_names_and_analysts_pseudonyms(cast, name):
    round = start(cast, JUDGE_RELIABILITY)
    vote_all(cast.reviewers, round, "valid", "valid", "invalid")[2].send("post", comment="Why?")
    path = url(name, round, *([round.items.get().pk] if name == "item" else []))
    assert "rater2" in client_of(cast.admin).get(path).text.lower()
    shown = client_of(cast.analyst).get(path).text.lower()
    assert "rater2" not in shown
    assert f"reviewer-{cast.reviewers[2].pk}" in shown
