"""The page, in headless Chromium."""

import json
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from mosaic.memory.backend import Backend
from mosaic.memory.store import tokens
from mosaic.server import create_app
from tests.conftest import days_ago, texts
from tests.processes import program, served

MARKUP = "My dog <img src=x onerror=alert(1)> <b>Biscuit</b> died"


@pytest.fixture
def page(model):
    expect.set_options(timeout=60_000)
    with served(create_app(model=model)) as url, sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=program("chromium")).new_page()
        errors, asked = [], []
        page.on("pageerror", errors.append)
        page.on("request", lambda request: asked.append(request.url))
        page.on("dialog", lambda dialog: dialog.accept() if dialog.type == "confirm" else 1 / 0)
        page.goto(f"{url}/#token={tokens.issue(Backend().store, 'ana')}")
        expect(page.get_by_label("Your message")).to_be_focused()
        yield page
        assert errors == []
        assert all(address.startswith((url, "blob:")) for address in asked)


def say(page, message):
    """With the keyboard alone."""
    page.get_by_label("Your message").focus()
    page.keyboard.insert_text(message)
    page.keyboard.press("Enter")
    expect(page.locator(".turn").last).to_contain_text("Perceived")
    expect(page.locator("#composer")).to_have_attribute("aria-busy", "false")


def test_a_conversation_its_reasons_and_its_memory(page, model, memory):
    assert "token" not in page.url
    model.replies = ["Oh <script>alert(1)</script> no."]
    say(page, MARKUP)
    expect(page.locator(".notice")).to_contain_text("talking with an AI")
    say(page, "I miss my dog")
    expect(page.locator(".reasons q").first).to_have_text(MARKUP)
    expect(page.locator(".reply").first).to_have_text(model.replies[0])
    expect(page.locator("#trajectory circle")).to_have_count(2)
    expect(page.locator(".reasons").last).to_contain_text(memory.explain("ana")["plan"]["aim"])
    expect(page.locator(".reasons").last).to_contain_text("by the chat model")
    page.get_by_text("The memories that it was given").click()
    expect(page.locator(".reasons details q")).to_have_text([MARKUP])
    page.get_by_text("Scores and timings").last.press("Enter")
    expect(page.get_by_text("decay")).to_be_visible()
    page.get_by_label("Not helpful").last.click()
    expect(page.locator("[aria-pressed=true]")).to_have_count(1)
    page.reload()
    expect(page.get_by_label("Not helpful").last).to_have_attribute("aria-pressed", "true")
    page.set_viewport_size({"width": 360, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") <= 360

    page.get_by_role("button", name="Memory").click()
    page.get_by_role("button", name="Edit").first.click()
    page.get_by_label("The corrected memory").fill("I keep bees")
    page.get_by_role("button", name="Save").click()
    expect(page.locator("#memories p")).to_have_text(["I keep bees", MARKUP])
    assert page.locator("main :is(img, b, script)").count() == 0
    with page.expect_download() as download:
        page.get_by_role("button", name="Export").click()
    assert len(json.loads(Path(download.value.path()).read_text())["turns"]) == 2
    page.get_by_role("button", name="Forget", exact=True).last.click()
    expect(page.locator("#memories p")).to_have_count(1)
    assert texts(memory) == ["I keep bees"]


def test_perspectives_incognito_failure_and_signing_out(page, model, memory):
    page.get_by_label("Incognito").check()
    say(page, "I owe Quentin money")
    model.replies = [TimeoutError(), "I see."]
    page.get_by_label("Your message").fill("Are you there")
    page.get_by_role("button", name="Send").click()
    expect(page.get_by_role("alert")).to_contain_text("timed out")
    expect(page.get_by_label("Your message")).to_have_value("Are you there")

    page.get_by_role("button", name="Perspectives").click()
    page.get_by_label("coach").check()
    page.get_by_label("A message for the viewpoints").fill(MARKUP)
    page.get_by_role("button", name="Ask").click()
    expect(page.locator(".cards h3")).to_have_text(["spiritual", "rational", "coach"])
    expect(page.locator("#views .reply")).to_contain_text("Where they differ")
    assert memory.list("ana") == []

    page.get_by_role("button", name="Sign out").click()
    page.get_by_label("Token").fill("wrong")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("valid bearer token")


def test_a_return_visit_opens_with_a_question(page, model, memory):
    memory.import_("ana", days_ago(2, "I have a job interview tomorrow."))
    memory.consolidate("ana")
    model.replies = ["How did the interview go?", "Oh no."]
    page.reload()
    expect(page.locator(".reply")).to_have_text("How did the interview go?")
    say(page, "Pretty badly")
    assert "How did the interview go?" in model.prompts[-1][0].text
