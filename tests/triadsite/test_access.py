"""Walks every URL and API route as every role. A new route is covered without a change here, and is closed to
reviewers unless it is listed."""

import re
from itertools import product

import pytest
from django.test import Client

from accounts.membership import invite
from accounts.models import Role
from accounts.tokens import issue_token
from annotation.models import Vote
from annotation.queue import next_assignment
from annotation.tasks import JUDGE_RELIABILITY
from annotation.voting import Ballot, cast_vote
from studies.exports import DATASETS
from studies.reviews import open_review
from tests.jobs import (
    finish,
    load_persona_material,
    load_small_corpus,
    load_test_items,
    run_tiny_chain,
    run_tiny_persona_chain,
)
from tests.pages import routes
from workers.models import Run
from workers.stages import all_stages

PEER_COMMENT = "a remark that only this peer made"
FOR_REVIEWERS = re.compile(r"/studies/lab/(review/.*)?$")
ADMINS_ONLY = re.compile(
    r"/(people|invitations|stages|new|history|cancel|retry|choose|stale|close|reopen|guideline|gold|reseat|walk|imports|plan|clone|clones|playground|everything)/"
)


@pytest.fixture
def urls(cast, tmp_path, tiny_model):
    """Every route of a study that is full of results and votes, with real ids."""
    study = cast.study
    load_small_corpus(study, tmp_path)
    load_test_items(study, tmp_path)
    runs = run_tiny_chain(study, tiny_model())
    runs["judge"].verdicts.update(selected=True)
    last = [finish(study, stage) for stage in ("characterise", "select_features", "situation", "behaviour")][-1]
    load_persona_material(study, tmp_path)
    run_tiny_persona_chain(study, tiny_model())
    release = finish(study, "release", name="1").release
    round = open_review(study=study, task=JUDGE_RELIABILITY, values={}, by=cast.admin)
    theirs, own = (next_assignment(round=round, reviewer=reviewer) for reviewer in cast.reviewers[1::-1])
    cast_vote(assignment=theirs, ballot=Ballot(round.task.choices({}, False)[0], round.guideline, comment=PEER_COMMENT))
    values = {
        "slug": ["lab"],
        "rounds/number": [round.pk],
        "review/number": [round.pk],
        "runs/number": [last.pk],
        "people/number": [cast.reviewers[4].memberships.get().pk],
        "items/key": [own.item_id],
        "seats/key": [own.pk],
        "features/key": [runs["retrieve"].candidates.first().pk],
        "invitations/key": [invite(study=study, role=Role.ANALYST, by=cast.admin).pk],
        "releases/key": [release.pk],
        "stages/name": [stage.name for stage in all_stages()],
        "new/name": [JUDGE_RELIABILITY.name],
        "exports/name": list(DATASETS),
        "exports/format": ["jsonl", "csv", "parquet"],
        "format": ["json", "csv"],
        "report/name": ["report.html", "summary.csv"],
        "report/file": ["report.html"],
    }
    found = []
    for route, _ in routes():
        if "studies/<" in route:
            pieces = re.split(r"<(?:\w+:)?(\w+)>", route)
            choices = [[piece] for piece in pieces]
            for at in range(1, len(pieces), 2):
                folder, name = re.findall(r"[\w-]+(?=/)", "".join(pieces[:at:2]))[-1], pieces[at].removesuffix("_name")
                choices[at] = values.get(f"{folder}/{name}") or values.get(name) or [1]
            found += ["/" + "".join(map(str, parts)) for parts in product(*choices)]
    queries = {"responses": f"?run={last.pk}", "path": "?start=0&end=1"}
    return [url + queries.get(url.split("/")[-2], "") for url in found]


def client_of(user):
    client = Client(headers={"Authorization": f"Bearer {issue_token(user=user, name='walk')}"})
    client.force_login(user)
    return client


def test_every_route_for_every_role(cast, urls):
    assert len(urls) > 100
    before = (Run.objects.count(), Vote.objects.count())
    clients = {role: client_of(getattr(cast, role)) for role in ("outsider", "analyst", "admin")}
    reviewer = client_of(cast.reviewers[0])
    for url in urls:
        for method in ("get", "post"):
            anonymous = getattr(Client(), method)(url)
            assert anonymous.status_code == 401 if url.startswith("/api/") else anonymous.url.startswith("/login/"), url
            assert getattr(clients["outsider"], method)(url).status_code in (
                (404, 405) if url.startswith("/api/") else (404,)
            ), url
            if not FOR_REVIEWERS.match(url):
                assert getattr(reviewer, method)(url).status_code in (403, 405), url
        assert clients["analyst"].post(url).status_code in (403, 405), url
        if FOR_REVIEWERS.match(url):
            page = reviewer.get(url, follow=True)
            assert page.status_code == 200 and PEER_COMMENT not in page.text and "rater1" not in page.text, url
        for role in ("analyst", "admin"):
            response = clients[role].get(url)
            body = b"".join(response.streaming_content) if response.streaming else response.content
            if "/review/" in url or url.endswith("/clone/") or (role == "analyst" and ADMINS_ONLY.search(url)):
                assert response.status_code in (403, 405), url
            else:
                assert response.status_code in (200, 405) or (response.status_code == 404 and url.endswith("/1/")), (
                    role,
                    url,
                )
                assert role == "admin" or b"rater1" not in body, url
        if "/lab/" in url and re.search(r"/\d+/", url):  # another study's admin can't reach these ids through their own
            elsewhere = url.replace("/lab/", "/other/")
            assert {getattr(clients["outsider"], method)(elsewhere).status_code for method in ("get", "post")} <= {
                403,
                404,
                405,
            }, url
    assert (Run.objects.count(), Vote.objects.count()) == before


def test_the_routes_outside_studies_are_the_known_ones(cast):
    outside = {route for route, _ in routes() if "studies/<" not in route and not route.startswith("admin/")}
    assert {route.split("/")[0] for route in outside} == {
        "",
        "new",
        "login",
        "logout",
        "join",
        "reset",
        "account",
        "api",
        "health",
    }
    assert client_of(cast.admin).get("/admin/accounts/user/").url.startswith("/admin/login/")
    assert "/studies/lab/" not in client_of(cast.outsider).get("/", follow=True).text
