"""An admin brings a spreadsheet with headings of their own."""

import openpyxl
from playwright.sync_api import expect

from studies.exports import DATASETS
from tests.annotation.reviewing import client_of

ROWS = [
    ["Pairs for the pilot"],
    ["Scenario", "Outgoing", "Reserved", "Facet", "Notes"],
    ["At the café,", "I hug everyone.", "I nod and sit.", "friendliness", "Ask Bo"],
    ["On Sunday,", "I run ten miles.", "I stay in bed.", "Ideas"],
]


def test_from_an_empty_study_to_imported_pairs(live_server, cast, new_page, tmp_path):
    book = openpyxl.Workbook()
    for row in ROWS:
        book.active.append(row)
    book.save(path := tmp_path / "pilot.xlsx")
    page, session = new_page(), client_of(cast.admin).cookies["sessionid"].value
    page.context.add_cookies([{"name": "sessionid", "value": session, "url": live_server.url}])
    page.goto(f"{live_server.url}/studies/lab/pairs/")
    page.get_by_role("link", name="Import them from a file").click()
    with page.expect_download() as download:
        page.get_by_role("link", name="Inventory items").click()
    assert download.value.path().read_text("utf-8-sig").startswith("item,trait,keyed")
    page.get_by_label("File", exact=True).set_input_files(path)
    page.get_by_role("button", name="Preview it").click()

    expect(page.locator("#preview")).to_contain_text("Choose a column for trait, high, low.")
    expect(page.get_by_label("Clause")).to_have_value("Scenario")
    page.get_by_label("One trait for every row").fill("extraversion")
    page.get_by_label("High", exact=True).select_option("Outgoing")
    page.get_by_label("Low", exact=True).select_option("Reserved")
    expect(page.locator("#preview th")).to_have_text(
        ["Row", "trait", "high", "low", "facet", "clause", "Notes (not read)"]
    )
    page.get_by_label("Credit").fill("The pilot team")
    page.get_by_role("button", name="Import", exact=True).click()

    expect(page.get_by_role("row", name="Row 4")).to_contain_text("Extraversion has no facet “Ideas”")
    assert not cast.study.traits.exists()
    page.get_by_label("Facet optional").select_option("(none)")
    page.get_by_role("button", name="Check every row first").click()
    expect(page.get_by_role("status")).to_contain_text("An import would give: 2 added.")
    page.get_by_role("button", name="Import", exact=True).click()
    page.get_by_role("link", name="See them").click()
    expect(page.get_by_role("cell", name="I hug everyone.")).to_be_visible()
    assert [row["low"] for row in DATASETS["pairs"](cast.study)] == ["I nod and sit.", "I stay in bed."]
    assert cast.study.batches.get().credit == "The pilot team"
