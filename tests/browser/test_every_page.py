"""Opens every page in each state, at desktop and phone width. With TRIAD_SCREENSHOTS, it saves them to that folder."""

import os
from pathlib import Path

import pytest
from axe_playwright_python.sync_playwright import Axe

from accounts.membership import invite
from accounts.models import Role
from accounts.resets import reset_path
from annotation.tasks import NATURALNESS, TRIPLET_VALIDATION
from studies.reviews import open_review
from tests.api.filled import fill, vote
from tests.jobs import finish, run_stage
from tests.pages import FRAGMENTS, pages_of
from workers.runs import start_run

pytestmark = pytest.mark.lab
SCREENSHOTS = os.environ.get("TRIAD_SCREENSHOTS")
WIDTHS = {"desktop": 1280, "phone": 390}
AXE = "axe.run({resultTypes: ['violations']}).then((found) => found.violations)"


@pytest.fixture
def visitor(new_page, live_server, client):
    """user -> a function that opens pages, and notes what is wrong with them."""
    faults, axe = [], Axe().axe_script

    def as_user(user, **options):
        page = new_page(base_url=live_server.url, **options)
        if user:
            client.cookies.clear()
            client.force_login(user)
            page.context.add_cookies(
                [{"name": "sessionid", "value": client.cookies["sessionid"].value, "url": live_server.url}]
            )

        def look(state, pages, status=200):
            for name, url in pages.items():
                if name not in FRAGMENTS:
                    assert page.goto(url).status == status, name
                    page.wait_for_function("() => !document.querySelector('.htmx-request')")
                    page.evaluate(axe)
                    for screen, width in WIDTHS.items():
                        page.set_viewport_size({"width": width, "height": 800})
                        serious = [each for each in page.evaluate(AXE) if each["impact"] in ("serious", "critical")]
                        faults.extend((state, name, screen, each["id"], each["nodes"][0]["html"]) for each in serious)
                        if page.evaluate("document.documentElement.scrollWidth") > width:
                            faults.append((state, name, screen, "it is wider than the screen"))
                        if SCREENSHOTS:
                            page.screenshot(path=Path(SCREENSHOTS, f"{state}-{screen}-{name}.png"), full_page=True)
            page.goto("about:blank")  # so that nothing polls while the test writes

        return look

    yield as_user
    assert not faults


def test_no_page_has_a_serious_fault_an_error_or_a_request_to_another_host(visitor, tmp_path, tiny_model):
    lab = fill(tmp_path, tiny_model())
    study, other = lab.study, lab.outsider.memberships.get().study
    for stage in ("compare_distances", "tune_distance"):
        finish(study, stage)
    rounds = [
        open_review(study=study, task=task, values={}, by=lab.admin) for task in (TRIPLET_VALIDATION, NATURALNESS)
    ]
    for round in rounds:
        for number, reviewer in enumerate(lab.reviewers[:3]):
            vote(round, reviewer, number % 2)
    lab.admin.is_superuser = True
    lab.admin.save()
    look, pages = visitor(lab.admin), pages_of(study)
    look("empty", pages_of(other))
    look(
        "full", pages | {"studies": "/", "new study": "/new/", "account": "/account/", "password": "/account/password/"}
    )
    tasks = {each.task_name: f"/studies/lab/review/{each.pk}/" for each in (lab.facets, lab.panels, *rounds)}
    visitor(lab.reviewers[3])("reviewer", {"desk": "/studies/lab/review/", **tasks})
    visitor(lab.reviewers[0])(
        "reviewer", {"discussion": f"/studies/lab/review/{lab.panels.pk}/seats/{lab.panels.assignments.first().pk}/"}
    )
    join, reset = invite(study=study, role=Role.REVIEWER, by=lab.admin), reset_path(user=lab.analyst, by=lab.admin)
    visitor(None)("anonymous", {"login": "/login/", "join": join.get_absolute_url(), "reset": reset})
    visitor(lab.analyst, allow_console_errors=True)("refused", {"people": pages["people"]}, 403)

    failed = run_stage(study, "retrieve", min_difference=1)
    changing = {name: pages[name] for name in ("study", "plan", "runs", "workers")}
    look("failed", changing | {"run": failed.get_absolute_url()})
    running = start_run(study=study, stage="probe", params={"top": 1}, by=lab.admin)
    look("running", changing | {"run": running.get_absolute_url()})
