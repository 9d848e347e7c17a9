from playwright.sync_api import expect

from tests.browser.conftest import browser, new_page  # noqa: F401


def test_a_route_is_tried_on_the_docs_page_with_a_token_from_the_account_page(cast, live_server, new_page):  # noqa: F811
    page = new_page()
    page.goto(f"{live_server.url}/account/")
    page.get_by_label("Username").fill("analyst")
    page.get_by_label("Password").fill("a long password")
    page.keyboard.press("Enter")
    page.get_by_label("What it is for").fill("trying")
    page.get_by_role("button", name="Make a token").click()
    secret = page.locator("#secret").inner_text()
    page.get_by_role("link", name="the REST API").click()
    page.get_by_role("button", name="Authorize").click()
    page.locator(".modal-ux input").fill(secret)
    page.get_by_role("button", name="Apply credentials").click()
    page.locator(".modal-ux .btn-done").click()
    page.get_by_role("link", name="Studies and people").click()
    page.get_by_text("The studies that you are in").click()
    page.get_by_role("button", name="Try it out").click()
    page.get_by_role("button", name="Execute").click()
    expect(page.locator(".live-responses-table")).to_contain_text('"role": "analyst"')
