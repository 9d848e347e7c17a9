"""A study with something in nearly every dataset, and ways to read what leaves it."""

import re
from pathlib import Path

from django.test import Client

from accounts.tokens import issue_token
from annotation.tasks import FACET_LABELLING
from studies.reviews import open_review
from tests.annotation.reviewing import Tab
from tests.jobs import (
    finish,
    load_persona_material,
    load_small_corpus,
    load_test_items,
    run_tiny_chain,
    run_tiny_persona_chain,
)

DOCS = Path(__file__).parents[3] / "docs"
COMMENT = "=rater1 and I talked about 这个 😀"


def fill(cast, folder, model):
    load_small_corpus(cast.study, folder)
    load_test_items(cast.study, folder)
    runs = run_tiny_chain(cast.study, model)
    runs["judge"].verdicts.update(selected=True)
    for stage in ("characterise", "select_features", "situation", "behaviour"):
        finish(cast.study, stage)
    load_persona_material(cast.study, folder)
    run_tiny_persona_chain(cast.study, model)
    round = open_review(study=cast.study, task=FACET_LABELLING, values={}, by=cast.admin)
    for reviewer in cast.reviewers[:3]:
        tab = Tab(reviewer, round)
        for _ in range(2):
            tab.vote(tab.seat.item.system_label, comment=COMMENT)
    return round


def client_of(user):
    """For pages and REST alike."""
    client = Client(headers={"Authorization": f"Bearer {issue_token(user=user, name='test')}"})
    client.force_login(user)
    return client


def body(response):
    assert response.status_code == 200, response.content
    return b"".join(response.streaming_content)


def example(page, number):
    return re.findall(r"```python\n(.*?)```", (DOCS / page).read_text(encoding="utf-8"), re.DOTALL)[number]


def run_example(page, number, **names):
    exec(example(page, number), names)
    return names
