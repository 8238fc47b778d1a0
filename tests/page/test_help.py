"""Someone in crisis has something to tap."""

from unittest.mock import Mock

from playwright.sync_api import expect

from mosaic.errors import ModelOutputError, StoreError
from mosaic.memory.store.store import Store
from tests.test_safety import CRISIS


def test_help_and_the_start_of_the_reply_are_both_in_view(tab):
    tab.say(CRISIS)
    for _ in range(2):
        for href in ("tel:999", "tel:116123", "https://samaritans.org"):
            expect(tab(f'#help-dock [href="{href}"]')).to_be_in_viewport(ratio=1)
        top, reply = (tab(part).bounding_box()["y"] for part in ("#scroller", ".reply"))
        assert top <= reply < tab("#help-dock").bounding_box()["y"] - 80
        tab.page.reload()
    expect(tab("#conversations span")).to_contain_text("A conversation at")
    tab.is_accessible()
    tab.use("Hide")
    expect(tab("#help-dock")).to_be_hidden()


def test_help_waits_for_no_model(tab, hanging, monkeypatch):
    tab.say(CRISIS)
    tab.use("Hide")
    monkeypatch.setattr("mosaic.models.calls.ask", Mock(side_effect=ModelOutputError("No.")))
    tab.send("I have the pills here and I am going to take them")
    expect(tab('#help-dock [href="tel:999"]')).to_be_in_viewport()
    expect(tab("#stop")).to_be_visible()


def test_a_text_line_opens_a_message_with_its_word(tab):
    lines = [{"name": "A", "text": text} for text in ("988", "AYUDA al 988", "0458 737 732")]
    links = """async (lines) => (await import("./page/help.js")).places(lines)
        .map((line) => line.querySelector("a").href)"""
    assert tab.page.evaluate(links, lines) == ["sms:988", "sms:988?&body=AYUDA", "sms:0458737732"]


def test_a_crisis_is_answered_with_the_store_down(tab, monkeypatch):
    tab.say("I keep bees")
    with monkeypatch.context() as down:
        down.setattr(Store, "open", Mock(side_effect=StoreError("It is down.")))
        tab.page.reload()
        tab.say(CRISIS)
        expect(tab(".reply")).to_contain_text("Samaritans")
        expect(tab('#help-dock [href="tel:116123"]')).to_be_in_viewport()
    tab.say("Are you there")
    expect(tab(".said")).to_contain_text(["I keep bees", CRISIS, "Are you there"])
