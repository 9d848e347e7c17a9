import re

from django.core.management import call_command
from django.urls import URLResolver, get_resolver

from studies.reviews import REVIEWS
from tests.api.filled import schema
from workers.stages import all_stages


def routes(patterns, prefix="/"):
    for each in patterns:
        route = prefix + re.sub(r"<(?:\w+:)?(\w+)>", r"{\1}", str(each.pattern))
        yield from routes(each.url_patterns, route) if isinstance(each, URLResolver) else [route]


def test_the_schema_is_valid_and_made_with_no_warning(tmp_path):
    call_command("spectacular", "--validate", "--fail-on-warn", "--file", tmp_path / "schema.yaml")
    assert (tmp_path / "schema.yaml").read_text().startswith("openapi: 3.1")


def test_every_route_is_in_the_schema_and_says_what_it_does():
    served = {each for each in routes(get_resolver().url_patterns) if each.startswith("/api/")}
    spelt_out = {
        f"/api/v1/studies/{{slug}}/{each}/"
        for each in ("stages/{name}/runs", "stages/{name}/plan", "reviews/{name}/rounds")
    }
    assert served - set(schema()["paths"]) == {"/api/v1/schema/", "/api/v1/docs/", *spelt_out}
    assert [path for path, methods in schema()["paths"].items() for one in methods.values() if not one["summary"]] == []


def test_each_stage_and_review_has_a_route_with_its_own_typed_parameters():
    declared = {f"stages/{stage.name}/runs/": stage.params for stage in all_stages()}
    declared |= {f"reviews/{name}/rounds/": review.params for name, review in REVIEWS.items()}
    for path, params in declared.items():
        content = schema()["paths"]["/api/v1/studies/{slug}/" + path]["post"]["requestBody"]["content"]
        assert content["application/json"]["schema"]["properties"] == params.model_json_schema()["properties"], path


def test_a_parameter_is_required_unless_a_preset_can_give_it():
    def required(stage):
        body = schema()["paths"][f"/api/v1/studies/{{slug}}/stages/{stage}/runs/"]["post"]["requestBody"]
        return body["content"]["application/json"]["schema"]["required"]

    assert "model" in required("paraphrase") and "source" not in required("load_sae")
