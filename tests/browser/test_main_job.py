"""From contrast pairs to audited features, with the real model, broker, worker and browser. The raters are scripted."""

import json
import re
from itertools import product
from urllib.request import Request, urlopen

from playwright.sync_api import expect

from tests.processes import Home, eventually
from triadsite.demo import QUICK

PASSWORD = "an uncommon phrase"
LONG = 180_000
KEYS = ["112222", "112222", "111222"]  # the third reviewer differs on one of the six features


def test_an_admin_runs_a_job_three_reviewers_judge_it_and_the_export_holds_their_votes(new_page, tmp_path):
    home = Home(tmp_path)
    with home.started("demo", "--quick", "--port", "0") as (_, printed):
        links = eventually(lambda: len(found := re.findall(r"http\S+/join/\S+", printed())) >= 3 and found[:3])
        url, password = re.search(r"Triad is at (\S+)/\nAdmin login: admin, password (\S+)", printed()).groups()
        admin = new_page()
        admin.goto(url)
        admin.get_by_label("Username").fill("admin")
        admin.get_by_label("Password").fill(password)
        admin.get_by_role("button", name="Log in").click()
        expect(admin.locator("#train_sae")).to_contain_text(re.compile(r"\d+%, about .* left"), timeout=LONG)
        admin.goto("about:blank")  # Playwright holds a page's requests while this thread sleeps
        eventually(lambda: "Ctrl-C" in printed(), 600)
        assert "The stages are done" in printed(), printed()

        # The admin probes one more candidate a trait, judges them, and puts them to review.
        for stage, changes in (("probe", {"Candidates per trait": "3"}), ("judge", {})):
            admin.goto(url)
            admin.locator(f"#{stage}").get_by_role("link", name="Run again").click()
            for label, value in changes.items():
                admin.get_by_label(label).fill(value)
            admin.get_by_role("button", name="Start").click()
            expect(admin.get_by_role("link", name="See the results")).to_be_visible(timeout=LONG)
        admin.goto(url)
        admin.get_by_role("link", name="Judge reliability").click()
        admin.get_by_role("button", name="Close the round").click()
        admin.goto(url)
        admin.get_by_role("link", name="Open a judge reliability round").click()
        admin.get_by_role("button", name="Open the round").click()
        expect(admin.get_by_text("0 of 6 items decided")).to_be_visible()

        for number, (link, keys) in enumerate(zip(links, KEYS, strict=True)):
            page = new_page()
            page.goto(link)
            page.get_by_label("Username").fill(f"rater{number}")
            for field in page.locator("input[type=password]").all():
                field.fill(PASSWORD)
            page.get_by_role("button", name="Join").click()
            page.get_by_role("link", name="Judge reliability").click()
            for done, key in enumerate(keys):
                expect(page.locator("#left")).to_contain_text(f"{6 - done} left")
                expect(page.locator(".reply")).to_have_count(6 * 7)
                page.keyboard.press(key)
            expect(page.get_by_text("The panel’s blind votes" if number == 2 else "Waiting for others")).to_be_visible()

        admin.get_by_role("link", name="Agreement", exact=True).click()
        # Observed agreement is 8/9, and 7 of the 18 votes are "valid".
        chance = (7 / 18) ** 2 + (11 / 18) ** 2
        kappa = admin.locator("#agreement tbody tr").first
        expect(kappa).to_contain_text(re.compile(rf"Fleiss’ kappa\s+{(8 / 9 - chance) / (1 - chance):.2f}"))

        admin.goto(f"{url}/account/")
        admin.get_by_label("What it is for").fill("notebook")
        admin.get_by_role("button", name="Make a token").click()
        headers = {"Authorization": f"Bearer {admin.locator('#secret').inner_text()}"}

        def export(name):
            with urlopen(Request(f"{url}/api/v1/studies/demo/exports/{name}.jsonl", headers=headers)) as response:
                return [json.loads(line) for line in response]

        votes = export("votes")
        assert [vote["label"] for vote in votes] == [{"1": "valid", "2": "invalid"}[key] for key in "".join(KEYS)]
        assert len({vote["reviewer"] for vote in votes}) == 3
        assert len(export("triplets")) > 100
        features = [feature for feature in export("features") if feature["judge_label"]]
        assert {feature["content_hash"] for feature in features} == {vote["content_hash"] for vote in votes}
        assert sorted(feature["label_source"] for feature in features) == ["majority"] * 5 + ["model"]
        assert (len(export("families")), len(export("pairs"))) == (36, 600)

        # The admin picks two personas on the map, one by searching and one by clicking, and hears the way between them.
        admin.goto(f"{url}/studies/demo/manifold/map/")
        expect(admin.locator("#legend li")).to_have_count(4)
        admin.get_by_label("Colour by").select_option("curvature")
        expect(admin.locator("#legend li")).to_have_count(5)
        admin.get_by_label("From (A)").fill("7. ")
        admin.get_by_label("From (A)").fill(admin.locator("#found option").first.get_attribute("value"))
        box = admin.locator("canvas").bounding_box()
        for x, y in product(range(int(box["width"] / 2), int(box["width"]), 20), range(20, 400, 20)):
            admin.mouse.move(box["x"] + x, box["y"] + y)
            if admin.locator(".tip").is_visible() and not admin.locator(".tip").inner_text().startswith("7. "):
                admin.mouse.click(box["x"] + x, box["y"] + y)
                break
        admin.get_by_role("button", name="Hear the model along both").click()
        expect(admin.locator(".along tbody tr")).to_have_count(12, timeout=LONG)
        admin.get_by_role("link", name="Turn 2").click()
        expect(admin.locator(".chips [aria-current]")).to_have_text("Turn 2")

    again = home.json("demo", "--quick", "--no-serve")["stages"]
    assert [(stage["name"], stage["state"]) for stage in again] == [(name, "done") for name in QUICK]
    assert all(stage["reused"] for stage in again[:5])
