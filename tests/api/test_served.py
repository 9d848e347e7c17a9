"""The API behind the real web server, on loopback. No worker runs, so a stage that is started stays queued."""

import json
import os
import re
import socket
import subprocess
from collections import Counter
from http.client import HTTPConnection
from pathlib import Path
from threading import Thread

import pytest
import requests
import schemathesis
import waitress
from django.core.wsgi import get_wsgi_application
from django.db import connections
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from schemathesis import GenerationMode
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi import checks
from waitress.channel import HTTPChannel

from accounts.api import TokenThrottle
from accounts.models import User
from tests.api.filled import LAB, Api, addresses, fill_again, paged_lists
from tests.jobs import drain, load_small_corpus
from triadsite.refusals import Refusal
from workers.models import Shard

pytestmark = pytest.mark.django_db(transaction=True)
DOCS = (Path(__file__).parents[2] / "docs" / "api.md").read_text(encoding="utf-8")
CHECKS = [
    not_a_server_error,
    checks.status_code_conformance,
    checks.content_type_conformance,
    checks.response_headers_conformance,
    checks.response_schema_conformance,
]


@pytest.fixture
def url(monkeypatch):
    monkeypatch.setattr("workers.dispatch.send", lambda keys: None)
    monkeypatch.setattr(HTTPChannel, "error_task_class", Refusal)
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.setenv(name, "127.0.0.1")
    server = waitress.create_server(get_wsgi_application(), host="127.0.0.1", port=0, max_request_body_size=2**22)
    (thread := Thread(target=server.run, daemon=True)).start()
    yield f"http://127.0.0.1:{server.effective_port}"
    server.task_dispatcher.shutdown()
    server.trigger.pull_trigger(lambda: server.asyncore.close_all(server._map))
    thread.join(5)


@pytest.fixture(autouse=True)
def no_kept_connections(monkeypatch):
    """The server's threads would hold theirs after the test, and PostgreSQL would not drop its database."""
    monkeypatch.setitem(connections.settings["default"], "CONN_MAX_AGE", 0)


def test_the_docs_examples_run(cast, url, tmp_path, monkeypatch, capsys):
    def examples(language):
        found = "\n".join(re.findall(f"```{language}\n(.*?)```", DOCS, re.DOTALL))
        return found.replace("http://127.0.0.1:8000", url).replace("/demo/", "/lab/")

    load_small_corpus(cast.study, tmp_path)
    api = Api(cast.admin)
    monkeypatch.setenv("TOKEN", api.secret)
    shell = subprocess.run(["sh", "-c", examples("sh")], capture_output=True, check=True)
    assert len(json.loads(shell.stdout)["results"]) == 2
    exec(examples("python").replace("time.sleep(1)", "drain()"), script := {"drain": drain})
    assert set(script["pairs"]["trait"]) == {"Extraversion"} and len(script["pairs"]) > 12
    assert len(list(script["rows"]("pairs/", trait="Extraversion", page_size=5))) == len(script["pairs"])
    assert script["run"]["state"] == "done" and script["run"]["summary"]["headline"] in capsys.readouterr().out
    assert script["report"]["round"] == cast.study.rounds.get().pk and requests.get(script["link"]).ok
    assert api.send("invitations/", {"days": "two"}, 400) == json.loads(examples("json"))


def test_a_body_that_the_web_server_refuses_gets_the_error_shape_too(url):
    connection = HTTPConnection(url.removeprefix("http://"))
    connection.request("POST", LAB + "prompts/", headers={"Content-Length": str(2**30)})
    response = connection.getresponse()
    assert (response.status, json.load(response)) == (413, {"detail": "A request's body may have 4 MiB.", "fields": {}})
    connection.close()


def test_fuzzing_finds_no_server_error_and_no_answer_outside_the_schema(url, tmp_path, tiny_model, monkeypatch):
    fill_again(tmp_path, tiny_model())
    api, done = Api(user := User.objects.create_superuser("site")), Shard.objects.count()
    monkeypatch.setattr("accounts.api.token_owner", lambda secret: user)  # or it would revoke its own token
    monkeypatch.setattr(TokenThrottle, "rate", "100000/minute")
    sought, look_up = set(), socket.getaddrinfo

    def only_the_server(host, port, *rest, **options):
        sought.add(f"http://{host}:{port}")
        assert sought == {url}
        return look_up(host, port, *rest, **options)

    monkeypatch.setattr(socket, "getaddrinfo", only_the_server)
    operations = [each.ok() for each in schemathesis.openapi.from_url(f"{url}/api/v1/schema/").get_all_operations()]
    real = {each.path: addresses(api, each.path) for each in operations}
    session, answers = requests.Session(), Counter()
    for operation in sorted(operations, key=lambda each: ["get", "post", "delete"].index(each.method)):

        @settings(
            max_examples=int(os.environ.get("TRIAD_FUZZ_EXAMPLES", 3)),
            phases=[Phase.generate],
            suppress_health_check=list(HealthCheck),
        )
        @given(st.one_of(*map(operation.as_strategy, GenerationMode)), st.sampled_from(real[operation.path]))
        def fuzz(case, address):
            case.path_parameters = (case.path_parameters or {}) | address  # or nearly every answer would be a 404
            response = case.call_and_validate(
                session=session, headers={"Authorization": f"Bearer {api.secret}"}, checks=CHECKS
            )
            answers[case.operation.label, response.status_code < 300] += 1

        fuzz()
    print(f"{len(operations)} operations, {answers.total()} requests, {sum(ok for _, ok in answers)} with a success")
    assert all(answers[f"GET {path}", True] for path in paged_lists())
    assert sought == {url} and Shard.objects.filter(attempt__gt=0).count() == done < Shard.objects.count()
