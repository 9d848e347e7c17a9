import csv
import io
import json
import subprocess
import sys
from datetime import datetime
from threading import Thread

import pyarrow.parquet as pq
import pytest
from django.core.management import CommandError, call_command
from django.db import connection
from django.test.utils import CaptureQueriesContext

from accounts.models import Membership, Role
from annotation.models import Vote
from annotation.rounds import set_closed
from annotation.tasks import JUDGE_AUDIT
from pipeline import streams
from pipeline.streams import FORMATS, JSON, unescape_cell
from studies.corpus.gate import gate_of
from studies.corpus.models import Situation
from studies.exports import DATASETS, NAMES, formats_of
from studies.imports.traits import STARTER
from tests.annotation.reviewing import Tab, start, vote_all
from tests.jobs import load_text
from tests.studies.exports.taking import COMMENT, body, client_of, fill, run_example

API, PAGES = "/api/v1/studies/lab/exports/", "/studies/lab/exports/"


def plain(value, kind):
    """A value from Parquet as JSON Lines has it, where a record may lack a key that is null."""
    if value is None:
        return None
    if kind is JSON:
        return json.loads(value)
    return value.isoformat() if kind is datetime else value


def padded(value, kind):
    return dict.fromkeys(kind) | value if isinstance(kind, dict) and value is not None else value


def test_every_dataset_has_its_declared_columns_and_the_same_rows_in_each_format(
    cast, tmp_path, tiny_model, monkeypatch
):
    client = client_of(cast.analyst)
    empty = {name: pq.read_schema(io.BytesIO(body(client.get(f"{API}{name}.parquet")))) for name in DATASETS}
    fill(cast, tmp_path, tiny_model())
    filled = set()
    for name, dataset in DATASETS.items():
        with CaptureQueriesContext(connection) as queries:
            files = {format: body(client.get(f"{API}{name}.{format}")) for format in FORMATS}
        assert all(each["sql"].startswith(("SELECT", "DECLARE")) for each in queries), name
        lines, kinds = [json.loads(line) for line in files["jsonl"].splitlines()], dataset.columns
        table = pq.read_table(io.BytesIO(files["parquet"]))
        header, *cells = csv.reader(io.StringIO(files["csv"].decode("utf-8-sig"), newline=""))
        assert table.schema == empty[name] and header == list(kinds) and len(cells) == len(lines), name
        assert [{key: plain(value, kinds[key]) for key, value in row.items()} for row in table.to_pylist()] == [
            {key: padded(value, kinds[key]) for key, value in row.items()} for row in lines
        ], name
        for at, key in enumerate(header):
            if kinds[key] is str:
                assert [unescape_cell(row[at]) for row in cells] == [row[key] or "" for row in lines], name
        if lines:
            filled.add(name)
    assert set(DATASETS) - filled == {"paraphrases", "portraits", "llm_calls"}

    monkeypatch.chdir(tmp_path)
    call_command("export", "votes", study="lab", out=tmp_path / "votes.parquet")
    found = run_example("exporting.md", 0)
    assert found["ratings"].shape == (2, 3) and set(found["votes"].comment) == {COMMENT}


def test_names_are_for_admins_who_ask(cast, tmp_path):
    Tab(cast.reviewers[0], start(cast)).vote("Warmth")
    admin, analyst = client_of(cast.admin), client_of(cast.analyst)
    for place in (API, PAGES):
        assert json.loads(body(admin.get(f"{place}votes.jsonl")))["reviewer"] == f"reviewer-{cast.reviewers[0].pk}"
        assert json.loads(body(admin.get(f"{place}votes.jsonl?names=true")))["reviewer"] == "rater0"
        assert b"rater0" not in body(admin.get(f"{place}votes.jsonl?names=false"))
        assert analyst.get(f"{place}votes.jsonl?names=true").status_code == 403
    assert "names=true" in admin.get(PAGES).text and "names=true" not in analyst.get(PAGES).text
    call_command("export", "votes", study="lab", names=True, out=tmp_path / "votes.csv")
    assert "rater0" in (tmp_path / "votes.csv").read_text()


@pytest.mark.parametrize("becomes", [Role.ANALYST, Role.ADMIN, "superuser"])
def test_a_reviewer_stays_blind_to_an_open_round_whatever_their_role_becomes(cast, becomes):
    round, user = start(cast, JUDGE_AUDIT), cast.reviewers[1]
    Tab(cast.reviewers[0], round).vote("unsure")
    Tab(user, round.arbitration)  # a seat on the panel alone, and no vote yet
    if becomes == "superuser":
        Membership.objects.filter(user=user).delete()
        user.is_superuser = True
        user.save()
    else:
        Membership.objects.filter(user=user).update(role=becomes)
    client = client_of(user)
    for name in NAMES:
        for place in (API, PAGES):
            refused = client.get(f"{place}{name}.{formats_of(name)[0]}")
            assert refused.status_code == 403 and "still open" in refused.text
    if becomes != Role.ANALYST:
        trial = {"text": "Well?", "features": [{"feature": 1}]}
        refused = client.post("/api/v1/studies/lab/playground/", trial, content_type="application/json")
        assert refused.status_code == 403 and "still open" in refused.text
    set_closed(round=round, closed=True, by=cast.admin)
    assert b"unsure" in body(client.get(f"{API}votes.csv"))


@pytest.mark.parametrize(
    ("path", "status", "message"),
    [
        ("nothing.csv", 404, "Choose among traits"),
        ("votes.xlsx", 404, "Choose jsonl or csv or parquet"),
        ("vectors.csv", 404, "Choose safetensors"),
        ("vectors.safetensors", 400, "Probe candidates"),
        ("votes.csv?names=perhaps", 400, "names"),
    ],
)
def test_a_bad_request_says_what_to_do(cast, path, status, message):
    response = client_of(cast.admin).get(API + path)
    assert response.status_code == status and message in response.json()["detail"]


def test_the_page_says_when_there_are_no_vectors(cast):
    assert "no such vectors yet" in client_of(cast.admin).get(f"{PAGES}vectors.safetensors", follow=True).text


@pytest.mark.parametrize(
    ("name", "out", "message"),
    [("votes", "v.xlsx", ".csv"), ("vectors", "v.csv", "safetensors"), ("votes", "no/v.csv", "can't be written")],
)
def test_a_command_that_fails_leaves_no_file(cast, tmp_path, name, out, message):
    with pytest.raises(CommandError, match=message):
        call_command("export", name, study="lab", out=tmp_path / out)
    assert not list(tmp_path.iterdir())


@pytest.mark.django_db(transaction=True)
def test_votes_go_on_during_a_download_and_after_it_is_abandoned(cast, monkeypatch):
    monkeypatch.setattr(streams.chunks, "__defaults__", (1,))
    round = start(cast, drafts=450)  # more than one fetch, so that the cursor stays open
    tab = Tab(cast.reviewers[0], round)
    response = client_of(cast.analyst).get(f"{API}review_items.jsonl")
    next(response.streaming_content)

    def vote():
        tab.vote("Warmth")
        connection.close()

    (other := Thread(target=vote)).start()
    other.join(10)
    assert not other.is_alive()
    response.close()
    tab.vote("Warmth")  # on the download's own connection, which a cursor left open would hold in the past
    assert Vote.objects.count() == 2


def test_the_web_process_loads_neither_torch_nor_pyarrow_by_itself():
    code = "import django, sys; django.setup(); import triadsite.urls; print({'torch', 'pyarrow'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "set()\n"


def test_situations_keep_their_own_suggestions_and_decisions_across_chunks(cast, tmp_path, monkeypatch):
    monkeypatch.setattr(streams.chunks, "__defaults__", (2,))
    rows = ["a,A,,", "b,B,Extraversion,Warmth", "gone,G,Openness,Ideas", "c,C,Openness,Ideas", "d,D,,"]
    load_text(cast.study, "situations", "\n".join(["id,situation,trait,facet", *rows, "b,B,Openness,Values"]), tmp_path)
    Situation.objects.filter(key="gone").update(retired=True)
    drafts = [each for each in gate_of(cast.study).drafts() if each.title == "C"]
    vote_all(cast.reviewers, start(cast, drafts=drafts), "Values", "Values", "Ideas")
    found = [
        (row["id"], row["facet"], row["status"], row["expert_facet"]) for row in DATASETS["situations"](cast.study)
    ]
    assert found == [
        ("a", "", "", ""),
        ("b", "Warmth", "provisional", ""),
        ("b", "Values", "provisional", ""),
        ("c", "Ideas", "rejected", "Values"),
        ("d", "", "", ""),
    ]


@pytest.mark.parametrize("name", ["paraphrases", "portraits"])
def test_the_starter_file_comes_back_out(cast, tmp_path, name):
    texts = {kind: (STARTER / f"{kind}.csv").read_text(encoding="utf-8").splitlines()[:6] for kind in ("pairs", name)}
    for kind, lines in texts.items():
        assert not load_text(cast.study, kind, "\n".join(lines).replace("situation_id", "unused"), tmp_path).problems
    given, found = list(csv.DictReader(texts[name])), list(DATASETS[name](cast.study))
    assert [{key: row[key] for key in given[0]} for row in found] == given
