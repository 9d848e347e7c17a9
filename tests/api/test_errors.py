import io
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from rest_framework.exceptions import ParseError

from accounts.api import TokenThrottle
from accounts.api.reading import MAX_BODY_BYTES, MAX_DEPTH, BoundedJsonParser
from tests.api.filled import LAB, Api

INVITE, START = LAB + "invitations/", LAB + "stages/sample_pairs/runs/"


@pytest.fixture
def api(cast):
    return Api(cast.admin, raise_request_exception=False)


def refusal(response, status):
    body = response.json()
    assert (response.status_code, set(body)) == (status, {"detail", "fields"}), body
    assert isinstance(body["detail"], str) and all(isinstance(each, str) for each in body["fields"].values())
    return body


def nested(depth):
    return '{"days":' + "[" * (depth - 1) + "]" * (depth - 1) + "}"


def test_every_refusal_has_one_shape_and_names_its_cause(cast, api, client):
    def post(body, url=INVITE, kind="application/json"):
        return api.post(url, body, kind)

    for response, status, cause in [
        (client.get(LAB), 401, "Bearer TOKEN"),
        (client.get(LAB, headers={"Authorization": "Bearer nonsense"}), 401, "unknown or revoked"),
        (Api(cast.analyst).post(INVITE), 403, "admins"),
        (api.get("/api/v1/studies/other/"), 404, "No such study"),
        (api.get(LAB + "pairs/" + "9" * 30 + "/"), 404, "no such contrast pair"),
        (api.get("/api/v2/"), 404, "/api/v1/docs/"),
        (api.post(LAB + "nothing/"), 404, "/api/v1/docs/"),
        (api.put(LAB + "pairs/"), 405, "PUT"),
        (api.post("/api/v1/schema/"), 405, "method"),
        (api.get(LAB, headers={"Host": "unknown.invalid"}), 400, "TRIAD_ALLOWED_HOSTS"),
        (api.get(LAB + "pairs/?" + "&".join(["a=1"] * 2000)), 400, "1,000 parameters"),
        (post("days=1", kind="application/x-www-form-urlencoded"), 415, "application/json"),
        (post("{"), 400, "not valid JSON"),
        (post(b'{"role": "\xff"}'), 400, "not valid JSON"),
        (post("[]"), 400, "JSON object"),
        (post('{"\\ud800": 1}'), 400, "surrogate"),
        (post('{"role": "a\\u0000"}'), 400, "null character"),
        (post(nested(MAX_DEPTH)), 400, "days: Input should be a valid integer"),
        (post(nested(MAX_DEPTH + 1)), 400, "20 levels"),
        (post(nested(200_000)), 400, "20 levels"),
        (post("{}".ljust(MAX_BODY_BYTES + 1)), 413, "1 MiB"),
        (post("{}".ljust(5 * MAX_BODY_BYTES)), 413, "1 MiB"),
        (post("{}", START), 400, "pairs"),
    ]:
        assert cause in refusal(response, status)["detail"]
    assert not cast.study.invitations.exists()
    assert post("{}".ljust(MAX_BODY_BYTES)).status_code == 201


@pytest.mark.parametrize(
    "query",
    ["triat=Openness", "trait=a&trait=b", "trait=%00", "page_size=0", "page_size=1001", "cursor=x", "run=" + "9" * 30],
)
def test_a_bad_query_is_refused_and_not_passed_over(api, query):
    assert list(refusal(api.get(f"{LAB}pairs/?{query}"), 400)["fields"]) == [query.split("=")[0]]


def test_each_bad_parameter_is_named(api):
    fields = refusal(api.post(START, {"per_trait": True, "sead": 1}, "application/json"), 400)["fields"]
    assert "valid integer" in fields["per_trait"] and "seed" in fields["sead"]
    assert "preset" in refusal(api.post(START + "?preset=papre"), 400)["fields"]


def test_a_crash_is_logged_and_tells_the_caller_nothing_of_it(api, monkeypatch, caplog):
    monkeypatch.setattr("studies.api.overview.Statuses", lambda study: {}["a secret"])
    assert "secret" not in refusal(api.get(LAB), 500)["detail"]
    assert "a secret" in caplog.text


def test_a_token_past_its_rate_waits_and_others_do_not(cast, api, monkeypatch):
    monkeypatch.setattr(TokenThrottle, "rate", "2/minute")
    *_, last = (api.get(LAB + "pairs/") for _ in range(3))
    assert refusal(last, 429) and 0 < int(last["Retry-After"]) <= 60
    assert Api(cast.admin).get(LAB + "pairs/").status_code == 200


def test_a_post_without_the_last_slash_stays_a_post(cast, api):
    response = api.post(INVITE[:-1], {"days": 2}, "application/json", follow=True)
    assert response.status_code == 201 and cast.study.invitations.count() == 1


TEXT = st.text(st.characters(codec="utf-8", min_codepoint=1))
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | TEXT,
    lambda inner: st.lists(inner) | st.dictionaries(TEXT, inner),
    max_leaves=10,
)


@given(VALUES, st.booleans(), st.integers(0, 200))
def test_json_is_read_exactly_and_cut_json_is_refused(value, escaped, cut):
    body = json.dumps([value], ensure_ascii=escaped).encode()
    assert BoundedJsonParser().parse(io.BytesIO(body)) == [value]
    with pytest.raises(ParseError):
        BoundedJsonParser().parse(io.BytesIO(body[: cut % len(body)]))
