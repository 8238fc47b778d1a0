"""Talking, the list of conversations, and why a reply was what it was."""

import re

from playwright.sync_api import expect

from tests.conftest import days_ago, texts

MARKUP = "My dog <img src=x onerror=alert(1)> <b>Biscuit</b> died"
REPLY = "I hear you. Tell me more?"


def test_markdown_is_rendered_and_runs_nothing(tab, model):
    tab.is_accessible()
    model.replies = [
        "Oh **no**. <script>alert(1)</script> [Here](javascript:alert(1)) "
        "![it](https://example.org/a.png) is.\n\n- Rest\n- Eat\n\n```\n" + "wide " * 60 + "\n```"
    ]
    tab.say(MARKUP)
    for _ in range(2):
        expect(tab(".said")).to_contain_text(MARKUP)
        expect(tab(".notice")).to_contain_text("talking with an AI")
        expect(tab(".reply strong")).to_have_text("no")
        expect(tab(".reply li")).to_have_text(["Rest", "Eat"])
        expect(tab(":is(main, nav) :is(img, script, [href^=javascript]), .said b")).to_have_count(0)
        tab.is_accessible()
        tab.page.reload()


def test_the_reasons_are_the_plan_and_lead_to_where_it_was_said(tab, memory):
    long = "My dog Biscuit died and I miss him. " + "He slept by the door and waited for me. " * 15
    memory.import_("ana", days_ago(30, long))
    memory.consolidate("ana")
    tab.say("I miss my dog Biscuit")
    expect(tab("#why")).to_be_hidden()
    tab.use("Why this reply")
    expect(tab("#why")).to_contain_text(memory.explain("ana")["plan"]["aim"])
    expect(tab("#why blockquote").first).to_contain_text("My dog Biscuit died")
    assert tab("#why blockquote").first.bounding_box()["height"] < 150
    if tab.device == "desk":
        expect(tab(".reply")).to_be_in_viewport(ratio=1)
    tab.use(tab("#why summary").last)
    expect(tab("#why")).to_contain_text("tokens in")
    tab.is_accessible()
    tab.page.reload()
    tab.use(tab("#why a").first)
    expect(tab(".target")).to_contain_text("He slept by the door")
    expect(tab("#read-only")).to_contain_text("imported")
    tab.is_accessible()
    tab.page.go_back()
    tab.reach(tab("#why").get_by_role("button"))
    tab.page.keyboard.press("Escape")
    expect(tab("#why")).to_be_hidden()
    tab.use("Not helpful")
    expect(tab("[aria-pressed=true]")).to_have_text("Not helpful")
    assert memory.explain("ana")["rating"] == -1


def test_the_switch_keeps_the_reasons_open_where_there_is_room(tab):
    tab.menu(tab.page.get_by_role("switch"), key="Space")
    tab.page.reload()
    tab.say("I passed my exam")
    expect(tab(".reply")).to_be_visible()
    expect(tab("#why").get_by_text("Stages")).to_be_visible(visible=tab.device == "desk")


def test_conversations_are_listed_kept_by_back_and_deleted(tab, memory):
    tab.say("hi")
    if tab.device == "desk":
        tab.page.keyboard.press("Tab")
        tab.page.keyboard.press("Tab")
        expect(tab("#new")).to_be_focused()
    tab.use("New conversation")
    expect(tab("#welcome")).to_be_visible()
    tab.say("I keep bees")
    expect(tab("#conversations span")).to_have_text(["I keep bees", "hi"])
    tab.page.go_back()
    expect(tab(".said")).to_have_text("You: hi")
    tab.menu("Delete: hi")
    tab.is_accessible()
    tab.page.keyboard.press("Escape")
    expect(tab("dialog")).to_be_hidden()
    assert len(memory.turns("ana")) == 2
    tab.page.reload()
    tab.menu("Delete: hi")
    tab.use("Delete", "dialog")
    expect(tab("#conversations span")).to_have_text(["I keep bees"])
    expect(tab("#welcome")).to_be_visible()
    assert [turn["message"] for turn in memory.turns("ana")] == ["I keep bees"]


def test_a_hanging_model_can_be_stopped_or_talked_over(tab, hanging, memory):
    tab.send("I keep bees")
    tab.use("Stop")
    expect(tab("#turns .failure")).to_contain_text("You stopped this reply")
    tab.is_accessible()
    tab.use("Try again")
    expect(tab("#stop")).to_be_visible()
    tab.send("They swarmed today")
    expect(tab(".said")).to_have_count(2)
    hanging.set()
    expect(tab(".reply")).to_have_text(REPLY)
    expect(tab("#stop")).to_be_hidden()
    said = [(turn["message"], turn["reply"]) for turn in memory.turns("ana")]
    assert said == [("I keep bees", ""), ("They swarmed today", REPLY)]


def test_a_failure_is_told_in_plain_words_and_loses_nothing(tab, model, memory):
    model.replies = [TimeoutError(), "I see.", "Tell me about them."]
    tab.say("I keep bees")
    expect(tab("#turns .failure")).to_contain_text("couldn’t write a reply")
    tab.holds_no("MOSAIC_TIMEOUT")
    for reply in model.replies[:]:
        tab.use("Try again")
        expect(tab(".reply")).to_have_text(reply)
        expect(tab("#stop")).to_be_hidden()
    tab.page.context.set_offline(True)
    tab.say("They swarmed today")
    expect(tab("#unsent")).to_contain_text("can’t be reached")
    expect(tab("#composer textarea")).to_have_value("They swarmed today")
    tab.page.context.set_offline(False)
    tab.use("Try again", "#unsent")
    expect(tab(".turn").last).to_contain_text("Why this reply")
    assert texts(memory) == ["I keep bees", "They swarmed today"]


def test_a_return_visit_opens_with_a_question(tab, model, memory):
    memory.import_("ana", days_ago(2, "I have a job interview tomorrow."))
    memory.consolidate("ana")
    model.replies = ["How did the interview go?", "Oh no."]
    for _ in range(2):
        tab.page.reload()
        expect(tab(".reply")).to_have_text("How did the interview go?")
    tab.use("Why this reply")
    expect(tab("#why blockquote")).to_have_text("I have a job interview tomorrow.")
    tab.use("Close", "#why")
    tab.say("Pretty badly")
    assert "How did the interview go?" in model.prompts[-1][0].text


def test_two_tabs_share_a_conversation(tab, memory):
    tab.say("I keep bees")
    other = tab.another(re.sub(r".*#", "/#", tab.page.url)).ready()
    other.say("They swarmed today")
    tab.page.bring_to_front()
    expect(tab(".said")).to_have_count(2)
    tab.say("I caught the swarm")
    assert len(memory.turns("ana")) == 3


def test_a_long_history_is_shown_a_part_at_a_time(tab, memory):
    memory.import_(
        "ana", [*days_ago(50, *["hi"] * 100), *(days_ago(n, "ok")[0] for n in range(25))]
    )
    tab.page.goto(tab.page.url + "said/50")
    tab.page.reload()
    expect(tab(".target")).to_be_in_viewport()
    expect(tab(".turn")).to_have_count(61)
    tab("#earlier").press("Enter")
    expect(tab(".turn")).to_have_count(100)
    expect(tab("#conversations li")).to_have_count(20)
    tab("#older").dispatch_event("click")
    expect(tab("#conversations li")).to_have_count(26)
