"""The page in headless Chromium: at a desk by keyboard alone, and on a small phone by touch."""

import threading

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect, sync_playwright

from mosaic.memory.backend import Backend
from mosaic.memory.store import tokens
from mosaic.server import create_app
from mosaic.testing import scripted
from tests.processes import program, served

DEVICES = {
    "desk": {"viewport": {"width": 1280, "height": 800}},
    "phone": {"viewport": {"width": 360, "height": 640}, "has_touch": True, "is_mobile": True},
}
MOST_TABS = 120


@pytest.fixture(scope="module")
def browser():
    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program("chromium"))


@pytest.fixture(params=DEVICES)
def device(request):
    return request.param


@pytest.fixture
def profile(browser, device):
    """A browser's tabs and storage. Nothing in it may fail, or ask anything of another site."""
    faults = []
    with browser.new_context(**DEVICES[device], timezone_id="Europe/London", locale="en-GB") as new:
        new.on("weberror", lambda error: faults.append(error.error.stack))
        new.on("dialog", lambda dialog: faults.append(dialog.message))
        ours = ("http://127.0.0.1:", "blob:", "data:")
        new.on("request", lambda sent: sent.url.startswith(ours) or faults.append(sent.url))
        yield new
    assert faults == []


@pytest.fixture
def url(model):
    with served(create_app(model=model)) as address:
        yield address


@pytest.fixture
def tab(url, profile, device):
    return Tab(profile, device, f"{url}/#token={tokens.issue(Backend().store, 'ana')}").ready()


@pytest.fixture
def hanging(tab, monkeypatch):
    """While it is clear, the chat model hangs."""
    answers = threading.Event()
    monkeypatch.setattr(scripted, "pause", lambda _: answers.wait())
    yield answers
    answers.set()


class Tab:
    def __init__(self, profile, device, address):
        self.page, self.device = profile.new_page(), device
        self.page.goto(address)

    def __call__(self, selector):
        return self.page.locator(selector)

    def ready(self):
        expect(self("#composer")).to_be_visible()
        return self

    def another(self, address="/"):
        return Tab(
            self.page.context, self.device, self.page.url.split("/#")[0].rstrip("/") + address
        )

    def reach(self, control):
        expect(control).to_be_visible()
        if self.device == "phone":
            return control.tap()
        for _ in range(MOST_TABS):
            if control.evaluate("node => node === document.activeElement"):
                return None
            self.page.keyboard.press("Tab")
        raise AssertionError(f"The keyboard cannot reach {control}")

    def use(self, control, within="body", key="Enter"):
        """A locator, or the last button or link with this name."""
        if isinstance(control, str):
            named = (
                self(within).get_by_role(r, name=control, exact=True) for r in ("button", "link")
            )
            control = next(named).or_(next(named)).last
        self.reach(control)
        if self.device == "desk":
            self.page.keyboard.press(key)

    def menu(self, control, **how):
        if self.device == "phone":
            self.use("Menu")
        self.use(control, "#menu", **how)

    def type(self, label, text):
        self.reach(self.page.get_by_label(label))
        self.page.keyboard.press("ControlOrMeta+A")
        self.page.keyboard.insert_text(text)
        self.page.keyboard.press("Enter")

    def send(self, message):
        self.type("Your message", message)

    def say(self, message):
        self.send(message)
        expect(self("#composer")).to_have_attribute("aria-busy", "false")

    def holds_no(self, word):
        """Not on screen, in a hidden part, in a field or in the browser's storage."""
        expect(self("html")).not_to_contain_text(word, ignore_case=True)
        everywhere = """JSON.stringify([document.documentElement.outerHTML, sessionStorage,
            localStorage, [...document.querySelectorAll("input, textarea")].map((f) => f.value)])"""
        assert word.lower() not in self.page.evaluate(everywhere).lower()

    def is_accessible(self):
        for scheme in ("dark", "light"):
            self.page.emulate_media(color_scheme=scheme)
            found = Axe().run(self.page).response["violations"]
            assert [(v["id"], v["nodes"][0]["html"]) for v in found] == []
        too_wide = """[...document.querySelectorAll("html, main > *, #scroller, #why")]
            .filter((part) => part.scrollWidth > part.clientWidth).map((part) => part.id)"""
        assert self.page.evaluate(too_wide) == []
