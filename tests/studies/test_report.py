import csv
import html
import io
import re
from xml.etree import ElementTree

import pytest
from django.core.management import call_command
from django.test import Client
from hypothesis import given
from hypothesis import strategies as st

from accounts.models import Role, Study
from annotation.tasks import FACET_LABELLING
from pipeline.digest import digest, digester
from studies.charts import Axis, heat_map
from studies.features.models import Candidate
from studies.features.neuronpedia import dashboard
from studies.paper import PRESET
from studies.report.exhibits import Number, Row, Source, Table
from studies.report.formats import latex, records
from tests.api.filled import Api, fill_again
from tests.jobs import load_text
from workers.current import current_runs


@pytest.fixture
def study(db, tmp_path, tiny_model):
    fill_again(tmp_path, tiny_model())
    return Study.objects.get(slug="lab")


def reader(study, role=Role.ANALYST):
    (client := Client()).force_login(study.memberships.filter(role=role).first().user)
    return client


def test_its_numbers_are_those_of_the_runs_and_every_link_opens(study):
    analyst = reader(study)
    tables = Api(study.memberships.get(role=Role.ANALYST).user).read("report/")["tables"]
    run = current_runs(study)["situation results"]
    own = next(each for each in run.summary["tables"] if each["trait"] == "Neuroticism")["rows"][0]
    row = next(each for each in tables["situation-likelihood"] if each["trait"] == "Neuroticism")
    assert (row["trait_score"], row["status"], row["run"]) == (own["score"]["value"], "provisional", run.pk)
    assert {
        "situations",
        "candidates",
        "activations",
        "geometry",
        "steering-high",
        "agreement-judge_reliability",
    } <= set(tables)
    page = analyst.get("/studies/lab/report/").text
    links = {html.unescape(each) for each in re.findall(r'href="(/studies/lab/[^"]+)"', page)}
    assert len(links) > 30 and {analyst.get(each).status_code for each in links} == {200}
    assert not re.search(r'<td class="number">[+−\d]', page)  # each is a link
    assert "for alpha -1.0, -0.5, -0.25, 0.0, 0.25, 0.5, 1.0" in page and "rater0" not in page


def test_stale_results_are_marked(study, tmp_path):
    load_text(study, "pairs", "trait,clause,high,low\nExtraversion,At noon,I call everyone.,I eat alone.", tmp_path)
    study.runs.filter(product="sample").update(state="failed")
    tables = Api(study.memberships.get(role=Role.ANALYST).user).read("report/")["tables"]
    assert {row["status"] for name in ("activations", "situation-likelihood") for row in tables[name]} == {"stale"}
    assert {row["status"] for row in tables["geometry"]} == {None}


def test_the_files_stand_alone(study, tmp_path, tiny_model):
    call_command("report", tmp_path / "out", study="lab", url="https://triad.example.org")
    whole = (tmp_path / "out" / "report.html").read_text()
    assert (
        not re.search(r"<(link|script|img)\b|href=\"/", whole)
        and "https://triad.example.org/studies/lab/runs/" in whole
    )
    assert tiny_model() not in whole and "127.0.0.1" not in whole  # a folder, and the LLM's endpoint
    assert {ElementTree.parse(each).getroot().tag for each in (tmp_path / "out").glob("*.svg")} == {
        "{http://www.w3.org/2000/svg}svg"
    }
    rows = list(csv.DictReader(io.StringIO((tmp_path / "out" / "activations.csv").read_text("utf-8-sig"))))
    assert [row["trait"] for row in rows] == ["Extraversion", "Neuroticism"]
    assert "Extraversion$^\\dagger$" in (tmp_path / "out" / "activations.tex").read_text()
    assert reader(study).get("/studies/lab/report/activations.svg").status_code == 404


def test_one_who_is_still_reviewing_sees_no_results_whatever_their_role(study):
    seat = study.rounds.get(task_name=FACET_LABELLING.name).assignments.first()
    seat.reviewer.memberships.update(role=Role.ADMIN)
    (client := Client()).force_login(seat.reviewer)
    for page in (
        "report/",
        "report/report.html",
        "features/",
        "situations/",
        "manifold/triplets/",
        "playground/",
        "compare/",
    ):
        assert client.get(f"/studies/lab/{page}").status_code == 403, page


def test_a_features_page_has_its_tests_and_votes_and_the_list_finds_it(study):
    runs, client = current_runs(study), reader(study)
    chosen = runs["selection"].summary["features"][0]
    page = client.get(f"/studies/lab/features/{chosen['candidate']}/").text
    assert (
        all(f"run {runs[f'{name} results'].pk}" in page for name in ("situation", "behaviour")) and "Chosen for" in page
    )

    def listed(**query):
        return [
            each.candidate for each in client.get("/studies/lab/features/", query | {"show": "all"}).context["features"]
        ]

    assert chosen["candidate"] in [
        each.pk for each in listed(q=f"{chosen['layer']}:{chosen['index']} {chosen['name'][:5]}")
    ]
    assert {each.sae.layer for each in listed(q="Layer 2")} == {2} and not listed(q="layer 3")
    shares = [abs(each.difference) / each.pairs for each in listed(sort="difference")]
    assert shares == sorted(shares, reverse=True)
    voted = study.rounds.get(task_name="judge_reliability").assignments.first()
    assert f"reviewer-{voted.reviewer_id}: valid" in client.get(voted.item.subject["url"]).text

    candidate = Candidate.objects.get(pk=chosen["candidate"])
    assert not dashboard(candidate)
    candidate.sae.run.params = PRESET["load_sae"]
    source = f"deepseek-r1-distill-llama-8b/{chosen['layer']}-llamascope-slimpj-openr1-res-32k"
    assert dashboard(candidate) == f"https://www.neuronpedia.org/{source}/{chosen['index']}"


@given(st.text())
def test_any_text_stays_text_in_latex_and_svg(text):
    table = Table("t", text, text, ["Name", "Value"], [Row([text, Number(-1.5, ".1f", -2, 0)], Source())])
    plain, written = (
        "".join(latex(each))
        for each in (Table("t", "", "", table.header, [Row(["", table.rows[0].cells[1]], Source())]), table)
    )
    for pattern in (r"(?<!\\)&", r"(?<!\\)%", "\n", r"\\(?:input|end)"):
        assert len(re.findall(pattern, written)) == len(re.findall(pattern, plain))
    assert records(table)[0]["value_low"] == -2
    drawn = ElementTree.fromstring(heat_map([(text, [(text, 1, 1)])], text))
    assert [each.tag.rpartition("}")[2] for each in drawn.iter()] == ["svg", "text", "rect", "text"]


@given(st.floats(-1e6, 1e6), st.floats(1e-3, 1e6))
def test_an_axis_has_a_few_ticks_within_its_range(low, span):
    ticks = Axis("", low, low + span).ticks
    assert 2 <= len(ticks) <= 7 and low - span * 1e-6 <= ticks[0] < ticks[-1] <= low + span * (1 + 1e-6)


@given(st.text())
def test_the_quick_digest_is_the_usual_one(text):
    def fill(each):
        return {"z": [1, "é"], "situation": each, "a": {"b": None}}

    assert digester(fill)(text) == digest(fill(text))
