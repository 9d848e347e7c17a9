"""A study with some rows of every kind, and the API's routes with real ids in them. Its raters are simulated."""

import re
from functools import cache
from types import SimpleNamespace

from django.apps import apps
from django.core import serializers
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import transaction
from django.test import Client

from accounts.membership import ensure_study, invite
from accounts.models import Membership, Role, User
from accounts.tokens import issue_token
from annotation.panels import add_post
from annotation.queue import next_assignment
from annotation.tasks import FACET_LABELLING, JUDGE_RELIABILITY
from annotation.voting import Ballot, cast_vote
from studies.imports.traits import STARTER
from studies.llm.prompts import save_prompt
from studies.llm.roles import FILTER, JUDGE
from studies.reviews import open_review
from tests.fake_llm import fake_llm
from tests.jobs import (
    TINY_PERSONA_CHAIN,
    finish,
    load_persona_material,
    load_small_corpus,
    load_test_items,
    run_tiny_chain,
)

LAB = "/api/v1/studies/lab/"
APPS = ("accounts", "workers", "annotation", "studies")
_copy = []


class Api(Client):
    """A user's script."""

    def __init__(self, user, **options):
        self.secret = issue_token(user=user, name="test")
        super().__init__(headers={"Authorization": f"Bearer {self.secret}"}, **options)

    def read(self, path, /, **query):
        response = self.get(path if path.startswith(("/", "http")) else LAB + path, query or None)
        assert response.status_code == 200, (path, response.text)
        return response.json()

    def rows(self, path, /, **query):
        page = self.read(path, **query)
        return page["results"] + (self.rows(page["next"]) if page["next"] else [])

    def send(self, path, body=None, expect=200):
        response = self.post(path if path.startswith("/") else LAB + path, body or {}, "application/json")
        assert response.status_code == expect, (path, response.text)
        return response.json() if response.content else None


def vote(round, reviewer, choice, **ballot):
    seat = next_assignment(round=round, reviewer=reviewer)
    choices = round.task.choices(seat.item.content.body, seat.swapped)
    cast_vote(assignment=seat, ballot=Ballot(choices[choice], round.guideline, **ballot))
    return seat


def member(study, name, role):
    return Membership.objects.create(study=study, user=User.objects.create_user(name), role=role).user


def fill(folder, model):
    study, other = ensure_study(slug="lab"), ensure_study(slug="other")
    admin, reviewers = member(study, "lead", Role.ADMIN), [member(study, f"rater{n}", Role.REVIEWER) for n in range(4)]
    load_small_corpus(study, folder)
    load_test_items(study, folder)
    load_persona_material(study, folder)
    for kind, text in (("portraits", (STARTER / "portraits.csv").read_bytes()), ("personas", b"persona\nOne.\nTwo.")):
        sent = Api(admin).post(LAB + "imports/", {"kind": kind, "file": SimpleUploadedFile(f"{kind}.csv", text)})
        assert sent.status_code == 200, sent.text
    for role in (FILTER, JUDGE):
        save_prompt(study=study, role=role, text=role.prompt + " Be brief.", by=admin)
        invite(study=study, role=Role.ANALYST, by=admin)
    runs = {"sample_pairs": finish(study, "sample_pairs", per_trait=18)}
    with fake_llm() as llm:
        llm.answer = lambda prompt: {"clause": f"Case {len(llm.requests)}:", "high": "off I run.", "low": "here I sit."}
        asking = {"model": "scripted", "endpoint": llm.url, "concurrency": 1}
        runs["paraphrase"] = finish(study, "paraphrase", **asking)
        llm.answer = lambda prompt: {"type": "values", "reason": "It fits.", "score": 50}
        finish(study, "label_personas", **asking)
        for stage, params in TINY_PERSONA_CHAIN.items():
            if stage not in ("compare_distances", "tune_distance"):  # they are slow, and make no rows
                finish(study, stage, **params, **({"model": model} if stage == "extract_personas" else {}))
        finish(study, "judge_expression", points=1, **asking)
    runs |= run_tiny_chain(study, model)
    runs["judge"].verdicts.update(selected=True)
    runs |= {stage: finish(study, stage) for stage in ("characterise", "select_features", "situation", "behaviour")}
    panels = open_review(study=study, task=JUDGE_RELIABILITY, values={}, by=admin)
    seats = [vote(panels, reviewer, number % 2) for number, reviewer in enumerate(reviewers[:3])]
    for seat in seats:
        add_post(assignment=seat, text=f"A remark from seat {seat.pk}.")
    facets = open_review(study=study, task=FACET_LABELLING, values={}, by=admin)
    vote(facets, reviewers[0], 0)
    for name in ("1.0", "1.1"):
        finish(study, "release", name=name)
    people = {"admin": admin, "analyst": member(study, "analyst", Role.ANALYST), "reviewers": reviewers}
    outsider = member(other, "outsider", Role.ADMIN)
    models = [each for app in APPS for each in apps.get_app_config(app).get_models()]
    _copy[:] = serializers.serialize("python", (row for each in models for row in each._base_manager.order_by("pk")))
    return SimpleNamespace(study=study, runs=runs, panels=panels, facets=facets, outsider=outsider, **people)


@transaction.atomic
def fill_again(folder, model):
    """From a copy of the rows, if an earlier test has run the stages."""
    if not _copy:
        fill(folder, model)
        return
    for row in serializers.deserialize("python", _copy):
        row.save(force_insert=True)


@cache
def schema():
    return Client().get("/api/v1/schema/").json()


def paged_lists():
    """Every route that the schema says has a cursor."""
    reads = {path: methods.get("get", {}) for path, methods in schema()["paths"].items()}
    return [
        path for path, read in reads.items() if any(each["name"] == "cursor" for each in read.get("parameters", []))
    ]


def addresses(api, path, limit=3):
    """The route's variables, for some of the records that the lists above it have."""
    found = [{"slug": "lab"} if "{slug}" in path else {}]
    for variable in re.finditer(r"\{(number|key)\}", path):
        above = path[: variable.start()]
        if above in paged_lists():
            found = [
                each | {variable[1]: row["id"]}
                for each in found
                for row in api.read(above.format(**each), page_size=limit)["results"]
            ]
    return found
