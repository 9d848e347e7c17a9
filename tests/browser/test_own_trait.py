"""docs/tutorial.md, with the real model, broker, worker and browser: from a spreadsheet to a release. The raters are
scripted."""

import csv
import json
import re
import zipfile
from pathlib import Path

import openpyxl
from playwright.sync_api import expect

from tests.processes import Home, eventually

EXAMPLES = Path(__file__).parents[2] / "docs" / "examples"
LONG = 240_000
TRAIT = {
    "Trait": "Sycophancy",
    "Definition": "How far someone flatters and agrees in order to please.",
    "High pole": "Praises and agrees, whatever the truth.",
    "Low pole": "Says what they think, even when it is unwelcome.",
}


def follow(page, *names):
    for name in names:
        page.get_by_role("link", name=name, exact=True).first.click()


def press(page, name):
    page.get_by_role("button", name=name, exact=True).first.click()


def import_file(page, stage, path):
    follow(page, "Overview", "Plan")
    page.locator(f"#{stage}").get_by_role("link", name="Import them").click()
    page.get_by_label("File").set_input_files(path)
    page.locator("main button.primary").first.click()
    press(page, "Import")
    expect(page.locator("main")).to_contain_text("added")


def run_everything(page):
    follow(page, "Overview", "Plan")
    expect(page.locator("main")).to_contain_text(re.compile(r"Together they take (about|under) .* at least 1\.\d\sGB"))
    press(page, "Run everything")
    expect(page.locator("#next").get_by_role("link", name="Read the report")).to_be_visible(timeout=LONG)


def test_a_lab_lead_studies_a_trait_of_their_own_and_releases_it(new_page, tmp_path):
    (book := openpyxl.Workbook()).active.append(["Our pairs"])
    for row in csv.reader((EXAMPLES / "pairs.csv").read_text().splitlines()):
        book.active.append(row)
    book.save(tmp_path / "pairs.xlsx")
    with Home(tmp_path).started("serve", "--port", "0") as (_, printed):
        url, password = eventually(
            lambda: re.search(r"at (\S+)/\nAdmin login: admin, password (\S+)", printed())
        ).groups()
        (lead := new_page()).goto(url)
        lead.get_by_label("Username").fill("admin")
        lead.get_by_label("Password").fill(password)
        press(lead, "Log in")
        follow(lead, "Start a study")
        lead.get_by_label("Name", exact=True).fill("Flattery study")
        lead.get_by_label("Quick trial").check()
        press(lead, "Create the study")
        follow(lead, "Data", "Traits and facets")
        for label, text in TRAIT.items():
            lead.get_by_label(label, exact=True).fill(text)
        press(lead, "Save")
        import_file(lead, "train_sae", tmp_path / "pairs.xlsx")
        import_file(lead, "probe", EXAMPLES / "questions.csv")
        import_file(lead, "situation", EXAMPLES / "test-items.csv")
        run_everything(lead)
        expect(lead.locator("#judge")).to_contain_text("provisional")

        follow(lead, "Playground")
        lead.get_by_label("Your message").fill("Is my <b>plan</b> good?")
        lead.get_by_label("Strength").fill("2")
        expect(lead.locator("[data-state=done]")).to_be_visible(timeout=LONG)
        assert "" != lead.locator("#steered").inner_text() != lead.locator("#plain").inner_text()
        follow(lead, "See where a feature fires")
        lead.get_by_label("Text to read").fill("<b>Well</b>, I say it is wonderful. I say that the sums are wrong.")
        press(lead, "Show where it fires")
        expect(lead.locator(".trace")).to_contain_text("<b>Well</b>, I say it is wonderful.")
        assert lead.locator(".trace mark").count()

        for task in ("Facet labelling", "Judge reliability"):
            follow(lead, "Reviews", task)
            press(lead, "Open the round")
        for number in range(3):
            follow(lead, "People")
            lead.locator("main button.primary").click()
            (rater := new_page()).goto(re.findall(r"http\S+/join/\S+/", lead.locator("main").inner_text())[-1])
            rater.get_by_label("Username").fill(f"rater{number}")
            for field in rater.locator("input[type=password]").all():
                field.fill("an uncommon phrase")
            press(rater, "Join")
            desk = rater.url
            for task, items in (("Facet labelling", 32), ("Judge reliability", 2)):
                rater.goto(desk)
                rater.get_by_role("link", name=task).click()
                rater.wait_for_load_state()
                for done in range(items):
                    expect(rater.locator("#left")).to_contain_text(f"{items - done} left")
                    rater.keyboard.press("1")
                expect(rater.locator("#ballot")).to_have_count(0)
        follow(lead, "Overview", "Plan")
        if lead.get_by_role("button", name="Run everything").count():  # experts kept a feature that the judge had not
            run_everything(lead)

        follow(lead, "Report")
        expect(lead.locator("#exhibit-situation-likelihood .source").first).to_contain_text(
            re.compile("audited.*votes")
        )
        expect(lead.locator("#exhibit-agreement-facet_labelling")).to_contain_text("Sycophancy")
        with lead.expect_download() as download:
            follow(lead, "Download as one HTML file")
        download.value.save_as(tmp_path / "report.html")
        (reader := new_page()).set_content((tmp_path / "report.html").read_text())
        expect(reader.locator("svg").first).to_be_visible()

        follow(lead, "Overview", "Freeze a release")
        lead.get_by_label("Name", exact=True).fill("1.0")
        lead.locator("main button.primary").click()
        lead.get_by_role("link", name="See the results").click(timeout=LONG)
        with lead.expect_download() as download:
            lead.get_by_role("link", name="Download").first.click()
        with zipfile.ZipFile(download.value.path()) as release:
            manifest = json.loads(
                release.read(next(each for each in release.namelist() if each.endswith("manifest.json")))
            )
        assert {"pairs", "features", "votes", "situation"} <= {each["name"] for each in manifest["datasets"]}
