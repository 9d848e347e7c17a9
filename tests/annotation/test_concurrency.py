"""Many reviewers at once, each on a database connection of their own, and a server that is killed."""

import os
import random
import subprocess
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPException
from threading import Barrier, Semaphore

import pytest
from django.db import connection
from django.db.models import Count
from django.urls import reverse

from accounts.models import Role
from annotation.models import Assignment, Vote
from annotation.tasks import JUDGE_AUDIT
from benchmarks.web import ROOT, Visitor, ballot_on, serving_triad, triad_env
from tests.annotation.reviewing import Tab, let_leases_end, start, url, vote_all

pytestmark = pytest.mark.django_db(transaction=True)


def at_once(works):
    """Runs each in a thread, all from the same moment, and raises what any of them raised."""
    barrier = Barrier(len(works))

    def run(work):
        barrier.wait()
        try:
            return work()
        finally:
            connection.close()

    with ThreadPoolExecutor(len(works)) as pool:
        return list(pool.map(run, works))


def work_through(user, *rounds):
    """Answers whatever comes, skipping now and then, sending some requests twice, and changing some votes."""
    generator = random.Random(user.username)
    for round in rounds:
        tab = Tab(user, round)
        while ballot_on(tab.html):
            action, luck = generator.randrange(2), generator.random()
            if luck < 0.2:
                assert tab.request(action)().status_code == 200
            tab.send("skip" if 0.2 < luck < 0.25 and tab.phase == "blind" else action)
            if luck > 0.9 and ballot_on(tab.look("undo").html):
                tab.send(generator.randrange(2))


@pytest.fixture
def twenty(cast):
    return cast.reviewers + [cast.member(f"extra{number}", Role.REVIEWER) for number in range(15)]


def counted(round, phase="blind"):
    """How many items have each (votes, distinct reviewers)."""
    votes = Vote.objects.filter(assignment__round=round, phase=phase, superseded_by=None)
    rows = votes.values("assignment__item").annotate(n=Count("pk"), by=Count("assignment__reviewer", distinct=True))
    return Counter((row["n"], row["by"]) for row in rows)


def test_twenty_reviewers_give_each_item_exactly_three_distinct_votes(cast, twenty):
    round = start(cast, drafts=50)
    at_once([lambda user=user: work_through(user, round) for user in twenty])
    assert counted(round) == {(3, 3): 50}
    assert set(round.items.values_list("status", "free")) == {("decided", 0)}
    assert round.assignments.filter(state="voted").values("reviewer").distinct().count() > 10


def test_twenty_reviewers_audit_and_arbitrate_at_the_same_time(cast, twenty):
    audit = start(cast, JUDGE_AUDIT, 24)
    panel = audit.arbitration
    for _ in range(3):  # a case needs its audit, then its blind votes, then its final ones
        at_once([lambda user=user: work_through(user, audit, panel) for user in twenty])
    cases = panel.items.exclude(status="withdrawn")
    assert counted(audit) == {(1, 1): 24}
    assert counted(panel) == counted(panel, "final") == {(3, 3): cases.count()}
    assert set(audit.items.values_list("status", flat=True)) == {"decided"}
    assert all(case.origin.outcome == case.outcome for case in cases)


def test_one_request_sent_eight_times_at_once_makes_one_vote_and_one_lease(cast):
    round = start(cast, drafts=9)
    responses = at_once([Tab(cast.reviewers[0], round).request(1) for _ in range(8)])
    assert {response.status_code for response in responses} == {200}
    assert len({ballot_on(response.text)[0] for response in responses}) == 1
    assert Vote.objects.count() == 1
    assert sorted(Assignment.objects.values_list("state", flat=True)) == ["leased", "voted"]


def test_late_voters_who_race_for_the_last_seat_make_one_vote_and_the_rest_are_told(cast, twenty):
    round, late = start(cast), []
    vote_all(twenty, round, "Warmth")
    for user in twenty[2:10]:
        late.append(Tab(user, round).request(1))
        let_leases_end()
    vote_all(twenty[1:], round, "Warmth")
    responses = at_once(late)
    assert counted(round) == {(3, 3): 1}
    assert sum("not counted" in response.text for response in responses) == 7


@pytest.fixture
def server_env(settings, request):
    """For a process that shares this test's database."""
    given = os.environ["DATABASE_URL"]
    env = triad_env(settings.TRIAD_HOME, given and f"{given.rpartition('/')[0]}/{connection.settings_dict['NAME']}")
    if request.config.getoption("nomigrations"):  # the tables exist, but the server would try to make them
        command = [sys.executable, "-m", "triadsite", "migrate", "--fake", "--verbosity=0"]
        subprocess.run(command, env=os.environ | env, cwd=ROOT, check=True)
    settings.PASSWORD_HASHERS = ["django.contrib.auth.hashers.PBKDF2PasswordHasher", *settings.PASSWORD_HASHERS]
    return env


def test_every_acknowledged_vote_survives_a_killed_server(cast, server_env):
    round, user, acknowledged, progress = start(cast, drafts=500), cast.reviewers[0], [], Semaphore(0)
    user.set_password("a long password")
    user.save()

    def vote_until_it_dies(visitor, page):
        try:
            while True:
                shown, page = page, visitor.vote(page, 1)
                acknowledged.append(int(ballot_on(shown)[0].split("/")[-2]))
                progress.release()
        except (OSError, HTTPException):
            return page

    with ThreadPoolExecutor(1) as pool, serving_triad(server_env) as server:
        first = Visitor(server)
        first.log_in(reverse("login"), username=user.username, password="a long password")
        voting = pool.submit(vote_until_it_dies, first, first.get(url("review", round)))
        assert all(progress.acquire(timeout=30) for _ in range(20))
        server.process.kill()
        unanswered = voting.result()

    connection.close()
    assert set(acknowledged) <= set(Vote.objects.values_list("assignment", flat=True))
    with serving_triad(server_env) as server:
        second = Visitor(server)
        second.cookies = first.cookies
        second.vote(unanswered, 1)  # it may have been saved before the kill, or not
    assert counted(round) == {(1, 1): len(acknowledged) + 1}
    assert Vote.objects.count() == len(acknowledged) + 1
