"""Settings, TLS, limits and logs."""

import http.client
import json
import re
from types import SimpleNamespace

import psutil
import pytest
from django.core.cache import cache

from pipeline.errors import TriadError
from tests.processes import Home, eventually, free_port
from triadsite import limits
from triadsite.environment import read_environment, require_local


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("DATABASE_URL", "mysql://user:hunter2@host/name"),
        ("DATABASE_URL", "postgres://user:hunter2/x@host/name"),
        ("DATABASE_URL", "postgres://user:hunter2@host"),
        ("CELERY_BROKER_URL", "localhost:6379"),
        ("TRIAD_FILES", "gs://bucket"),
        ("TRIAD_FILES", "files"),
        ("TRIAD_URL", "http://triad.example.org"),
        ("TRIAD_PROXY", "nginx"),
        ("TRIAD_SECRET_KEY", "hunter2"),
        ("TRIAD_TIME_ZONE", "Mars/Olympus"),
        ("TRIAD_SILENCE_SECONDS", "soon"),
        ("TRIAD_LOG", "xml"),
        ("TRIAD_FILE", "/srv/triad"),
    ],
)
def test_a_bad_setting_is_named_and_its_value_is_not_shown(monkeypatch, name, value):
    monkeypatch.setenv(name, value)
    with pytest.raises(TriadError, match=name) as refusal:
        read_environment()
    assert "hunter2" not in str(refusal.value)


def test_sqlite_is_refused_on_a_network_file_system(monkeypatch, tmp_path):
    mounts = {"/": "ext4", str(tmp_path): "nfs4", str(tmp_path / "scratch"): "xfs"}
    found = [SimpleNamespace(mountpoint=place, fstype=kind) for place, kind in mounts.items()]
    monkeypatch.setattr(psutil, "disk_partitions", lambda all: found)
    require_local(tmp_path / "scratch/home")
    with pytest.raises(TriadError, match=r"network file system \(nfs4\)"):
        require_local(tmp_path / "scratched")


def test_behind_tls(tmp_path):
    home = Home(tmp_path, TRIAD_URL="https://triad.example.org", TRIAD_LOG="json")
    checked = home.run("check", "--deploy", "--fail-level", "WARNING")
    assert checked.returncode == 0 and "no issues (0 silenced)" in checked.stdout, checked.stderr
    with home.started("serve", "--no-worker", "--port", port := free_port()) as (_, printed):
        eventually(lambda: "Triad is at https://triad.example.org/" in printed())

        def get(path, **headers):
            (connection := http.client.HTTPConnection("127.0.0.1", port)).request("GET", path, headers=headers)
            return connection.getresponse()

        assert get("/health/").status == 200
        assert get("/login/").headers["Location"] == "https://triad.example.org/login/"
        proxied = {"Host": "triad.example.org", "X-Forwarded-Proto": "https"}
        page = get("/login/", **proxied)
        assert page.status == 200 and "Secure" in page.headers["Set-Cookie"]
        assert (
            "max-age" in page.headers["Strict-Transport-Security"]
            and "unsafe" not in page.headers["Content-Security-Policy"]
        )
        assert get("/login/", **proxied | {"Host": "other.example.org"}).status == 400
        assert get("/join/a-secret/", **proxied).status == 410
        lines = [json.loads(line) for line in printed().splitlines() if line.startswith("{")]
    assert (lines[-1]["route"], lines[-1]["status"]) == ("join/<str:code>/", 410) and "a-secret" not in printed()


def test_wrong_passwords_lock_one_user_and_a_flood_of_them_one_address(cast, client, monkeypatch):
    def log_in(name, password, address="10.0.0.1"):
        return client.post("/login/", {"username": name, "password": password}, REMOTE_ADDR=address).status_code

    monkeypatch.setattr(limits, "time", SimpleNamespace(time=lambda: 15))
    monkeypatch.setattr(limits, "PASSWORDS_A_MINUTE", 12)
    assert [log_in("lead", "wrong") for _ in range(10)] + [log_in("lead", "a long password")] == [200] * 9 + [429] * 2
    assert [log_in("analyst", "a long password") for _ in range(2)] == [302, 429]
    assert log_in("lead", "a long password", "10.0.0.2") == 302
    monkeypatch.setattr(limits, "PAGES_A_MINUTE", 2)
    assert [client.get("/account/").get("Retry-After") for _ in range(3)] == [None, None, "45"]
    cache.clear()


def test_an_admins_link_resets_a_password_once_and_opens_no_other_study(cast, client):
    from django.test import Client

    from accounts.tokens import issue_token, token_owner

    def ask(user):
        return client.post(f"/studies/lab/people/{user.memberships.get(study=cast.study).pk}/reset/", follow=True).text

    client.force_login(cast.admin)
    reviewer, shared = cast.reviewers[:2]
    link = re.search(r'id="link">([^<]+)<', ask(reviewer))[1]
    token = issue_token(user=reviewer, name="old")
    visitor = Client()
    page = visitor.post(
        visitor.get(link).url, dict.fromkeys(("new_password1", "new_password2"), "an uncommon phrase"), follow=True
    )
    reviewer.refresh_from_db()
    assert page.context["user"] == reviewer and reviewer.check_password("an uncommon phrase") and not token_owner(token)
    assert "has been used" in Client().get(link, follow=True).text
    shared.memberships.create(study=cast.other, role="admin")
    assert "beyond your studies" in ask(shared)
