"""The Import pages and the REST routes."""

import io
from datetime import timedelta

import openpyxl
import pytest
from django.core.files.storage import default_storage
from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import Client
from django.utils import timezone

from accounts.tokens import issue_token
from studies.corpus.contents import in_use
from studies.corpus.models import ProbingQuestion
from studies.imports.models import Upload
from studies.personas.material import Persona
from tests.annotation.reviewing import client_of
from tests.jobs import drain

PAGE, ROUTE = "/studies/lab/imports/", "/api/v1/studies/lab/imports/"
PERSONAS = "Who,Kind\n<b>A nurse</b>,Professional\nA student,Demographic\n"


def file(text=PERSONAS, name="people.csv"):
    return SimpleUploadedFile(name, text.encode())


def api(user):
    return Client(headers={"Authorization": f"Bearer {issue_token(user=user, name='test')}"})


@pytest.fixture
def by_job(monkeypatch):
    monkeypatch.setattr("studies.imports.uploads.AT_ONCE_BYTES", 10)


def personas(study):
    return list(in_use(Persona, study).values_list("text", "type"))


def test_rest_previews_checks_imports_and_lists(cast):
    client, asked = api(cast.admin), {"kind": "personas", "map": ["persona=Who", "type=Kind"]}
    proposed = client.post(ROUTE + "preview/", {"kind": "personas", "file": file()}).json()
    assert (proposed["columns"], proposed["missing"], proposed["credit"]) == (["Who", "Kind"], ["persona"], "")
    mapped = client.post(ROUTE + "preview/", asked | {"file": file()}).json()
    assert mapped["rows"][1] == {"persona": "A student", "type": "Demographic"} and not Upload.objects.exists()
    checked = client.post(ROUTE, asked | {"file": file(), "dry_run": "true"}).json()
    assert (checked["state"], checked["outcome"]["added"], personas(cast.study)) == ("checked", 2, [])
    for added in (2, 0):
        response = client.post(ROUTE, asked | {"file": file(), "credit": "Our lab"})
        assert (response.status_code, response.json()["outcome"]["added"]) == (200, added)
    assert personas(cast.study) == [("<b>A nurse</b>", "professional"), ("A student", "demographic")]
    assert [each["state"] for each in client.get(ROUTE).json()["results"]] == ["checked", "done", "done"]
    assert [each["credit"] for each in client.get(ROUTE + "batches/").json()["results"]] == ["Our lab"]


@pytest.mark.parametrize(
    ("asked", "cause"),
    [
        ({}, "no column “persona”"),
        ({"map": "persona=Who", "dryrun": "true"}, "no parameter “dryrun”"),
        ({"map": "person=Who"}, "no field “person”"),
        ({"map": "Who"}, "FIELD="),
        ({"map": "persona=Kind", "set": "type=" + "x" * 101}, "Line 2: “type” has 101 characters"),
        ({"kind": "recipes"}, "not a valid choice"),
    ],
)
def test_rest_refuses_with_the_cause(cast, asked, cause):
    response = api(cast.admin).post(ROUTE, {"kind": "personas", "file": file()} | asked)
    assert response.status_code == 400 and cause in response.json()["detail"] and not personas(cast.study)


def test_a_large_file_goes_through_a_job_that_reports_its_bad_rows(cast, by_job):
    client = api(cast.admin)
    sent = [
        client.post(ROUTE, {"kind": "personas", "map": "persona=Who", "file": file(text)})
        for text in (PERSONAS + ",Literary\n", PERSONAS)
    ]
    assert [(each.status_code, each.json()["state"]) for each in sent] == [(202, "queued")] * 2
    assert not personas(cast.study)
    drain()
    refused, done = (client.get(f"{ROUTE}{each.json()['id']}/").json() for each in sent)
    assert refused["outcome"]["problems"] == [{"line": 4, "problem": "“persona” is empty."}]
    assert (refused["state"], done["state"], done["progress"], len(personas(cast.study))) == ("refused", "done", 1, 2)
    assert client_of(cast.admin).get("/studies/lab/").status_code == 200


def test_the_page_follows_a_job_which_can_be_cancelled_and_is_started_once(cast, by_job):
    client = client_of(cast.admin)
    page = client.post(PAGE, {"kind": "personas", "file": file()}).url
    assert "&lt;b&gt;A nurse" in client.get(page).text
    asked = {"column-persona": "Who", "action": "import"}
    for _ in range(2):
        assert "Waiting for a worker" in client.post(page, asked, follow=True).text
    client.post(f"{cast.study.runs.get().get_absolute_url()}cancel/")
    drain()
    assert "was cancelled" in client.get(page).text and not personas(cast.study)
    stored = Upload.objects.get().path
    client.post(page, asked)
    drain()
    assert client.get(page, headers={"HX-Request": "true"})["HX-Refresh"]
    assert "2 added." in client.post(page, asked, follow=True).text and not default_storage.exists(stored)


def test_a_file_that_was_never_imported_is_deleted_after_a_day(cast):
    client = client_of(cast.admin)
    page, stored = client.post(PAGE, {"kind": "personas", "file": file()}).url, Upload.objects.get().path
    Upload.objects.update(created_at=timezone.now() - timedelta(days=2))
    other = client.post(PAGE, {"kind": "personas", "file": file('{"\\u0000": "\\ud800"}', "雨" * 200)}).url
    assert "no longer kept" in client.get(page).text and not default_storage.exists(stored)
    assert "Nothing was imported" in client.post(other, {"action": "import"}, follow=True).text


def test_only_the_studys_admins_import(cast):
    page = client_of(cast.admin).post(PAGE, {"kind": "personas", "file": file()}).url
    for user, status in ((cast.analyst, 403), (cast.reviewers[0], 403), (cast.outsider, 404)):
        for client, url in ((client_of(user), PAGE), (client_of(user), page), (api(user), ROUTE)):
            assert client.get(url).status_code == status
            assert client.post(url, {"kind": "probes", "file": file("probe\nWhy?")}).status_code == status
    assert client_of(cast.outsider).get(page.replace("/lab/", "/other/")).status_code == 404
    assert Upload.objects.count() == 1


def test_any_sheet_of_a_workbook_can_be_chosen(cast, client):
    (book := openpyxl.Workbook()).active.title = "Notes"
    book.active.append(["Nothing", "here"])
    for title, question in (("Pilot", "Why?"), ("Main & last", "How?")):
        sheet = book.create_sheet(title)
        for row in (["Trait", "Question"], ["Openness", question]):
            sheet.append(row)
    book.save(buffer := io.BytesIO())
    client.force_login(cast.admin)
    sent = {"kind": "questions", "file": SimpleUploadedFile("all.xlsx", buffer.getvalue())}
    url = client.post("/studies/lab/imports/", sent).url
    assert "Why?" in client.get(url).text and "How?" in client.get(url, {"sheet": "Main & last"}).text
    assert "has no sheet" in client.get(url, {"sheet": "Other"}).text
    client.post(
        url, {"action": "import", "sheet": "Main & last", "column-trait": "Trait", "column-question": "Question"}
    )
    assert [each.text for each in ProbingQuestion.objects.all()] == ["How?"]
