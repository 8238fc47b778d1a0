"""About you, and Perspectives."""

import json
from pathlib import Path

from playwright.sync_api import expect

from tests.conftest import days_ago
from tests.test_safety import CRISIS

WHATSAPP = """\
03/04/2026, 09:00 - Ana: My sister Maren is a nurse in Leeds.
03/04/2026, 09:05 - Tom: Good for her
"""
DROP = """([name, text]) => {
    const dataTransfer = new DataTransfer();
    dataTransfer.items.add(new File([text], name));
    const drop = new DragEvent("drop", { dataTransfer, bubbles: true });
    document.querySelector("#drop").dispatchEvent(drop);
}"""


def test_each_fact_has_a_source_and_can_be_changed(tab, memory):
    said = (
        "My sister Maren is a nurse.",
        "I have a job interview in three days.",
        "I live in Leeds.",
    )
    memory.import_("ana", days_ago(1, *said))
    memory.consolidate("ana")
    tab.menu("About you")
    expect(tab("#known section").first).to_contain_text("Coming up")
    expect(tab("#known section").first).to_contain_text("job interview")
    tab.use(tab(".person summary").filter(has_text="Maren"))
    expect(tab(".person .memory")).to_contain_text("You said this yesterday")

    def home():
        return next(f for f in memory.list("ana", tier="semantic") if "I live" in f["text"])

    row = tab(".memory").filter(has_text="I live")
    tab.use(f"Change: {said[2]}")
    tab.use("Pin")
    expect(row.locator(".chip")).to_have_text("Pinned")
    assert home()["pinned"]
    tab.is_accessible()
    tab.use("Mute")
    expect(row.locator(".chip")).to_have_text("Muted")
    assert home()["muted"]
    tab.use("Correct")
    tab.page.keyboard.press("Escape")
    expect(tab(".memory form")).to_have_count(0)
    tab.use("Correct")
    tab.type("The corrected memory", "I live in York.")
    tab.holds_no("Leeds")
    tab.use(row.get_by_role("link"))
    expect(tab(".target")).to_contain_text("I live in York.")
    tab.page.go_back()
    tab.page.reload()
    expect(row).to_contain_text("York")


def test_forgetting_a_fact_names_the_others_that_go_with_it(tab, memory):
    memory.import_("ana", days_ago(9, "I keep bees on my allotment. My sister Maren is a nurse."))
    memory.consolidate("ana")
    tab.menu("About you")
    tab.use("Change: I keep bees on my allotment.")
    tab.use("Forget")
    expect(tab("dialog li")).to_have_text("My sister Maren is a nurse.")


def test_a_day_of_the_chart_opens_its_conversation(tab, memory):
    felt = {
        200: "I'm so lonely since the move.",
        9: "I'm devastated, my dog died.",
        2: "I'm so proud, I passed!",
    }
    memory.import_("ana", [days_ago(days, text)[0] for days, text in felt.items()])
    memory.consolidate("ana")
    tab.menu("About you")
    days = tab("#chart a")
    expect(days).to_have_count(2)
    low, high = (day.bounding_box() for day in days.all())
    assert (low["x"] < high["x"], low["y"] > high["y"]) == (True, True)
    tab.is_accessible()
    tab.use("Earlier")
    expect(days).to_have_count(1)
    tab.use("Later")
    expect(days).to_have_count(2)
    if tab.device == "desk":
        tab.reach(days.last)
        tab.page.keyboard.press("ArrowLeft")
        expect(tab("#mood-caption")).to_contain_text(felt[9])
    tab.use(days.first)
    expect(tab(".target")).to_contain_text(felt[9])


def test_importing_exporting_and_forgetting_everything(tab, memory):
    tab.menu("About you")
    expect(tab("#known")).to_contain_text("Nothing yet")
    tab.page.evaluate(DROP, ["notes.json", "{"])
    expect(tab("#imported")).to_contain_text("that it can read. notes.json")
    tab.page.evaluate(DROP, ["WhatsApp Chat with Tom.txt", WHATSAPP])
    tab.use("Day first: 31/12")
    tab.use("Ana", "dialog")
    expect(tab("#imported")).to_have_text("Added 2 messages.")
    expect(tab(".person")).to_contain_text("Maren")
    expect(tab("#unread")).to_be_hidden()
    saved = []
    for name in ("Download a copy to read", "Download a backup"):
        with tab.page.expect_download() as download:
            tab.use(name)
        saved.append(Path(download.value.path()))
    assert "3 April 2026" in saved[0].read_text()
    assert len(json.loads(saved[1].read_text())["turns"]) == 2
    tab.use("Forget everything")
    tab.use("Forget everything", "dialog")
    tab.holds_no("Maren")
    with tab.page.expect_file_chooser() as chooser:
        tab.use("Choose a file")
    chooser.value.set_files(saved[1])
    expect(tab(".person")).to_contain_text("Maren")
    assert len(memory.export("ana")["turns"]) == 2
    reader = tab.page.context.new_page()
    reader.set_content(saved[0].read_text())
    expect(reader.locator(".said")).to_contain_text("You, 09:00: My sister Maren")


def test_perspectives_begin_with_the_difference_and_explain_the_rest(tab, memory):
    tab.menu("Perspectives")
    tab.use(tab.page.get_by_label("Coach"), key="Space")
    tab.page.get_by_label("Rounds").fill("2")
    tab.type("A message for the viewpoints", "I'm scared to leave <b>Dad</b> for the Berlin job")
    expect(tab("#views h3")).to_have_text(
        ["Where they differ", "Round 1", "Round 2: after hearing each other"]
    )
    expect(tab("#difference")).to_be_in_viewport()
    expect(tab("#difference b")).to_have_text(["Spiritual", "Rational", "Coach"])
    expect(tab("#difference li").nth(1)).to_contain_text("leans towards facts")
    tab.use(tab("#views summary").first)
    expect(tab("#views details").first).to_contain_text("the more attention it got")
    expect(tab("#views")).to_contain_text("where 0 would be the very same")
    tab.is_accessible()
    tab.type("A message for the viewpoints", CRISIS)
    expect(tab('#views [href="tel:116123"]')).to_be_in_viewport(ratio=1)
    tab.page.reload()
    expect(tab("#perspectives")).to_be_visible()
    assert memory.list("ana") == []
