"""Reviewers complete every task with the keyboard and nothing else."""

import pytest
from django.contrib.sessions.models import Session
from playwright.sync_api import expect

from annotation.models import Post, Vote
from annotation.rounds import set_closed
from annotation.tasks import JUDGE_AUDIT, TRIPLET_VALIDATION
from tests.annotation.reviewing import client_of, start, state, url, vote_all


@pytest.fixture
def visit(live_server, cast, new_page):
    def open_round_as(user, round, **options):
        page, session = new_page(**options), client_of(user).cookies["sessionid"].value
        page.context.add_cookies([{"name": "sessionid", "value": session, "url": live_server.url}])
        page.goto(live_server.url + url("review", round))
        return page

    return open_round_as


def press(page, key):
    """Presses a key that changes the screen, and waits for the new one."""
    old = page.query_selector("h1")
    page.keyboard.press(key)
    old.wait_for_element_state("hidden")
    expect(page.locator("h1")).to_be_focused()


def write(page, text):
    page.keyboard.press("c")
    page.keyboard.type(text)


def heading(page):
    return expect(page.locator("h1"))


def log_in(page, live_server):
    page.goto(live_server.url + "/")
    expect(page.get_by_label("Username")).to_be_focused()
    page.keyboard.type("rater0")
    page.keyboard.press("Tab")
    page.keyboard.type("a long password\n")
    heading(page).to_have_text("Your reviews")


def test_facet_labelling_from_login_to_finished(live_server, cast, new_page):
    round, page = start(cast, drafts=3), new_page()
    log_in(page, live_server)
    expect(page.get_by_role("link", name="Review Facet labelling")).to_be_focused()
    with page.expect_navigation():
        page.keyboard.press("Enter")

    expect(page.locator("#left")).to_contain_text("3 left")
    page.keyboard.press("g")
    write(page, "1 or 2, surely")  # keys that are typed in the box do not vote or skip
    page.keyboard.press("Escape")
    press(page, "1")
    expect(page.locator("#guideline")).not_to_have_attribute("open", "")
    press(page, "u")
    expect(page.locator("[aria-pressed]")).to_contain_text("Warmth")
    press(page, "2")
    press(page, "s")
    press(page, "4")
    heading(page).to_have_text("You have finished")
    with page.expect_navigation():
        page.keyboard.press("r")
    press(page, "3")
    heading(page).to_have_text("You have finished")

    votes = Vote.objects.filter(assignment__round=round).order_by("pk").values_list("label", "comment")
    comment = "1 or 2, surely"
    assert list(votes) == [("Warmth", comment), ("Activity", comment), ("none", ""), ("Assertiveness", "")]


def test_judge_audit(cast, visit):
    round = start(cast, JUDGE_AUDIT, 2)
    page = visit(cast.reviewers[0], round)
    press(page, "1")
    press(page, "3")
    heading(page).to_have_text("You have finished")
    assert list(round.items.values_list("status", flat=True)) == ["decided", "escalated"]
    assert Vote.objects.latest("pk").reason == "broken text"


def test_arbitration_with_a_threaded_discussion(cast, visit):
    audit = start(cast, JUDGE_AUDIT)
    vote_all(cast.reviewers, audit, "unsure")
    first, second, third = (visit(user, audit.arbitration) for user in cast.reviewers[1:4])
    for page, key in ((first, "1"), (second, "2")):
        press(page, key)
        heading(page).to_have_text("Waiting for others")
    press(third, "2")
    expect(third.locator("#discussion")).to_contain_text("rater1")
    with first.expect_navigation():
        first.keyboard.press("n")
    write(first, "Look at its ends.")
    first.keyboard.press("Escape")
    write(third, "Row 1 is flat.")
    press(third, "Control+Enter")
    expect(third.locator("textarea")).to_be_empty()

    press(first, "l")  # the new message comes in, and the draft stays
    first.keyboard.press("r")
    expect(first.locator("textarea")).to_be_focused()
    press(first, "Control+Enter")
    expect(first.locator(".thread")).to_have_count(1)
    with second.expect_navigation():
        second.keyboard.press("n")
    expect(second.locator(".post")).to_have_count(2)
    for page, key in ((first, "1"), (second, "2"), (third, "1")):
        press(page, key)

    heading(third).to_have_text("You have finished")
    assert state(audit) == ("decided", "valid", "panel")
    assert Post.objects.get(text="Look at its ends.").parent.text == "Row 1 is flat."


def test_triplet_validation_records_the_persona_and_not_the_side(cast, visit):
    round = start(cast, TRIPLET_VALIDATION, 8)
    page = visit(cast.reviewers[0], round)
    for _ in range(8):
        press(page, "1" if "I stay too." in page.locator(".reply").first.inner_text() else "2")
    heading(page).to_have_text("You have finished")
    assert [seat.blind_label == seat.item.system_label for seat in round.assignments.all()] == [True] * 8


@pytest.mark.parametrize("failure", ["no connection", "server error", "answer lost"])
def test_a_failed_submit_keeps_the_input_and_a_retry_makes_one_vote(cast, visit, failure):
    page = visit(cast.reviewers[0], start(cast, drafts=2), allow_console_errors=True)
    shown = page.locator(".situation").inner_text()

    def fail(route):
        if failure == "answer lost":
            route.fetch()
        route.fulfill(status=500) if failure == "server error" else route.abort()

    page.route("**/seats/**", fail, times=1)
    write(page, "A long thought.")
    page.keyboard.press("Escape")
    page.keyboard.press("2")
    expect(page.locator("#not-sent")).to_contain_text("“Activity” may not have been saved")
    expect(page.locator("textarea")).to_have_value("A long thought.")
    expect(page.locator(".situation")).to_have_text(shown)
    press(page, "2")
    assert list(Vote.objects.values_list("label", "comment")) == [("Activity", "A long thought.")]


def test_an_answer_can_be_sent_after_logging_in_again_in_another_tab(live_server, cast, visit):
    page = visit(cast.reviewers[0], start(cast), allow_console_errors=True)
    Session.objects.all().delete()
    page.keyboard.press("1")
    expect(page.locator("#not-sent")).to_contain_text("logged out")
    log_in(page.context.new_page(), live_server)
    press(page, "1")
    assert Vote.objects.get().label == "Warmth"


def test_a_vote_that_came_too_late_is_said_so(cast, visit):
    page = visit(cast.reviewers[0], round := start(cast))
    set_closed(round=round, closed=True, by=cast.admin)
    press(page, "1")
    expect(page.get_by_role("alert")).to_contain_text("not counted")


def test_a_double_click_or_a_held_key_does_not_answer_the_next_item(cast, visit):
    page = visit(cast.reviewers[0], start(cast, drafts=4))
    box = page.locator("[data-key='1']").bounding_box()
    page.mouse.move(box["x"] + 9, box["y"] + 9)

    def click(count):
        page.mouse.down(click_count=count)
        page.mouse.up(click_count=count)

    click(1)
    expect(page.locator("#left")).to_contain_text("3 left")
    click(2)
    page.keyboard.down("2")
    expect(page.locator("#left")).to_contain_text("2 left")
    page.keyboard.down("2")  # again with no release, which is a repeat
    press(page, "3")
    assert list(Vote.objects.order_by("pk").values_list("label", flat=True)) == ["Warmth", "Activity", "Assertiveness"]
