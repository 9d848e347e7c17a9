"""What an admin does over REST."""

import pytest
from django.core.management import CommandError, call_command

from accounts.models import Token, User
from annotation.tasks import JUDGE_RELIABILITY
from studies.llm.roles import FILTER
from studies.reviews import REVIEWS
from tests.annotation.reviewing import Tab, start, vote_all
from tests.api.filled import LAB, Api
from tests.jobs import drain, load_small_corpus
from workers.stages import PRESETS


@pytest.fixture
def api(cast):
    return Api(cast.admin)


def test_a_run_is_started_cancelled_retried_followed_and_reused(cast, api, tmp_path):
    load_small_corpus(cast.study, tmp_path)
    starting, params = "stages/sample_pairs/runs/", {"per_trait": 6}
    run = api.send(starting, params, 202)
    url = f"runs/{run['id']}/"
    assert (run["state"], run["unattended"], run["created_by"], run["params"]["per_trait"]) == (
        "queued",
        True,
        "lead",
        6,
    )
    assert "finished run" in api.send(url + "choose/", expect=400)["detail"]
    assert api.send(url + "cancel/")["state"] == "cancelled"
    [cancelled] = api.rows(url + "log/")
    assert api.send(url + "retry/")["active"]
    assert [line["text"] for line in api.rows(url + "log/", cursor=cancelled["id"])] == ["Retried by lead."]
    drain()
    done = api.read(url)
    assert (done["state"], done["progress"], done["current"]) == ("done", 1, True)
    assert cast.study.runs.get().describe().items() <= done.items()
    assert api.send(starting, params, 200) == done
    assert api.send(starting + "?fresh=true", params, 202)["id"] != run["id"]
    assert {shard["state"] for shard in api.rows(url + "shards/")} == {"done"}


def test_a_preset_gives_what_the_body_leaves_out(cast, api, tmp_path, monkeypatch):
    monkeypatch.setitem(PRESETS["paper"], "sample_pairs", {"per_trait": 6, "seed": 1})
    load_small_corpus(cast.study, tmp_path)
    stages = {each["name"]: each for each in api.read("/api/v1/stages/")}
    preset = stages["sample_pairs"]["presets"]["paper"]
    run = api.send("stages/sample_pairs/runs/?preset=paper", {"seed": 7}, 202)
    assert (run["params"]["per_trait"], run["params"]["seed"]) == (preset["per_trait"], 7)
    assert "sample_pairs" in api.send("stages/nothing/runs/", expect=404)["detail"]


def test_a_round_is_opened_reworded_given_gold_closed_and_reopened(cast, api, tmp_path):
    load_small_corpus(cast.study, tmp_path)
    assert [each["name"] for each in api.read("/api/v1/reviews/")] == list(REVIEWS)
    opening = "reviews/facet_labelling/rounds/"
    round = api.send(opening, {"traits": ["extraversion"], "lease_minutes": 5}, 201)
    url = f"rounds/{round['id']}/"
    items = api.rows(url + "items/")
    assert {item["group"] for item in items} == {"Extraversion"} and round["statuses"] == {"open": len(items)}
    assert "still open" in api.send(opening, expect=400)["detail"]
    reworded = api.send(url + "guideline/", {"text": "Go by the facet."})
    assert api.read(f"guidelines/{reworded['guideline']}/")["text"] == "Go by the facet."
    item = f"{url}items/{items[0]['id']}/"
    assert "Choose one of" in api.send(item + "gold/", {"label": "nonsense"}, 400)["detail"]
    label = api.read(item)["gold_labels"][0]
    assert api.send(item + "gold/", {"label": label})["gold_label"] == label
    assert api.send(url + "close/")["closed_at"] and api.rows("rounds/", open=True) == []
    assert api.send(url + "reopen/")["closed_at"] is None and len(api.rows("rounds/", open=True)) == 1
    history = [event["text"].split()[0] for event in api.rows(url + "history/", actor="lead")]
    assert history == ["Opened", "Wrote", "Set", "Closed", "Reopened"]


def test_a_panel_is_reseated_with_this_studys_reviewers_only(cast, api):
    round = start(cast, JUDGE_RELIABILITY)
    vote_all(cast.reviewers, round, "valid", "valid", "invalid")
    url = f"rounds/{round.pk}/items/{round.items.get().pk}/reseat/"
    leaving, joining = cast.reviewers[2].pk, cast.reviewers[3].pk
    refusal = api.send(url, {"leaving": leaving, "joining": cast.outsider.pk}, 400)
    assert list(refusal["fields"]) == ["joining"] and "outsider" not in refusal["detail"]
    assert api.send(url, {"leaving": leaving, "joining": joining})["status"] == "open"
    states = {seat["reviewer"]: seat["state"] for seat in api.rows("assignments/", round=round.pk)}
    assert (states[leaving], states[joining]) == ("unseated", "seated")


def test_a_figures_query_lists_the_items_behind_it(cast, api):
    round = start(cast, drafts=3)
    vote_all(cast.reviewers, round, "Warmth", "Warmth", "Activity")
    vote_all(cast.reviewers, round, "Activity", "Activity", "Activity")
    report = api.read(f"rounds/{round.pk}/report.json")
    kappa = next(each for each in report["figures"] if each["statistic"] == "fleiss_kappa")
    behind = api.rows(f"rounds/{round.pk}/items/?{kappa['items_query']}")
    assert len(behind) == kappa["items"] == 2 and "rater0" not in str(report)
    assert [each["blind_label"] for each in behind[0]["votes"]] == ["Warmth", "Warmth", "Activity"]
    assert [each["voted"] for each in api.read(f"rounds/{round.pk}/")["reviewers"]] == [2, 2, 2, 0, 0]
    assert api.get(f"{LAB}rounds/{round.pk}/report.csv", headers={"Accept": "text/csv"}).status_code == 200


def test_a_changed_vote_stays_and_is_marked(cast, api):
    Tab(cast.reviewers[0], start(cast)).vote("Warmth").look("undo").vote("Activity")
    [old], [new] = (api.rows("votes/", current=current) for current in (False, True))
    assert (old["label"], new["label"], old["superseded_by"]) == ("Warmth", "Activity", new["id"])


def test_a_reviewer_who_takes_another_role_stays_blind_until_the_round_is_closed(cast):
    round, reviewer = start(cast), cast.reviewers[0]
    vote_all(cast.reviewers, round, "Warmth", "Activity")
    reviewer.memberships.update(role="admin")
    api, item = Api(reviewer), f"items/{round.items.get().pk}/"
    api.force_login(reviewer)
    of_round = [f"rounds/{round.pk}/{each}" for each in ("items/", item, "history/", "report.json")]
    urls = [LAB + each for each in (*of_round, "votes/", "assignments/", "posts/", "pairs/", "features/", "llm-calls/")]
    urls += [f"/studies/lab/{each}" for each in (*of_round, f"rounds/{round.pk}/report/")]
    assert {api.get(url).status_code for url in urls} == {403}
    api.send(f"rounds/{round.pk}/close/")
    assert {api.get(url).status_code for url in urls} == {200}


def test_a_prompt_is_reworded(api):
    assert "{{situation}}" in api.send("prompts/", {"role": "filter", "text": "Choose."}, 400)["detail"]
    assert "role" in api.send("prompts/", {"role": "nobody", "text": "Choose."}, 400)["fields"]
    saved = api.send("prompts/", {"role": "filter", "text": FILTER.prompt + " 简短。"})
    assert saved == api.read("llm-roles/")[0] and saved["version"] == 1
    assert [each["text"] for each in api.rows("prompts/")] == [saved["text"]]


def test_people_are_invited_and_removed(cast, api, client):
    used, revoked = (api.send("invitations/", {"role": "analyst", "days": 1}, 201) for _ in range(2))
    assert api.delete(f"{LAB}invitations/{revoked['id']}/").status_code == 204
    assert client.get(revoked["link"]).status_code == 410
    client.post(used["link"], {"username": "newcomer", "password1": "a long password", "password2": "a long password"})
    [joined], [own] = (api.rows("people/", username=name) for name in ("newcomer", "lead"))
    assert joined["role"] == "analyst" and api.rows("invitations/") == []
    newcomer = Api(User.objects.get(username="newcomer"))
    assert newcomer.read("")["role"] == "analyst"
    assert newcomer.delete(f"{LAB}people/{own['id']}/").status_code == 403
    assert [api.delete(f"{LAB}people/{each['id']}/").status_code for each in (joined, own)] == [204, 400]
    assert newcomer.get(LAB).status_code == 404


def test_only_a_site_admin_starts_a_study_and_each_sees_their_own(cast, api):
    studies, site = "/api/v1/studies/", Api(User.objects.create_superuser("root"))
    api.send(studies, {"slug": "new"}, 403)
    assert site.send(studies, {"slug": "new", "name": "A new one"}, 201)["name"] == "A new one"
    assert "already" in site.send(studies, {"slug": "lab"}, 400)["detail"]
    assert {step["run"] for step in site.read(studies + "new/")["stages"]} == {None}
    assert [each["slug"] for each in site.rows(studies)] == ["lab", "other", "new"]
    assert [(each["slug"], each["role"]) for each in Api(cast.reviewers[0]).rows(studies)] == [("lab", "reviewer")]


def test_a_token_is_shown_once_and_only_its_owner_revokes_it(cast, api, client):
    made = api.send("/api/v1/tokens/", {"name": "notebook"}, 201)
    url, headers = f"/api/v1/tokens/{made['id']}/", {"Authorization": f"Bearer {made['secret']}"}
    listed = client.get("/api/v1/tokens/", headers=headers)
    assert [each["current"] for each in listed.json()["results"]] == [False, True]
    assert made["secret"] not in listed.text + str(list(Token.objects.values()))
    assert "no-store" in listed["Cache-Control"]
    assert [each.delete(url).status_code for each in (Api(cast.analyst), api)] == [404, 204]
    assert client.get("/api/v1/tokens/", headers=headers).status_code == 401


def test_neither_a_login_nor_a_deactivated_users_token_opens_the_api(cast, api, client):
    client.force_login(cast.admin)
    assert client.get(LAB).status_code == 401
    User.objects.update(is_active=False)
    assert api.get(LAB).status_code == 401


def test_the_command_makes_lists_and_revokes_tokens(cast, client, capsys, monkeypatch):
    monkeypatch.setattr("accounts.commands.signal.signal", lambda *arguments: None)

    def token(*arguments):
        call_command("token", *arguments)
        return capsys.readouterr().out.strip()

    headers = {"Authorization": f"Bearer {token('analyst', '--name', 'notebook')}"}
    key, _, name = token("analyst", "--list").split("\t")
    with pytest.raises(CommandError, match="lead has no token"):
        token("lead", "--revoke", key)
    assert "notebook" in name and client.get(LAB, headers=headers).status_code == 200
    token("analyst", "--revoke", key)
    assert client.get(LAB, headers=headers).status_code == 401
