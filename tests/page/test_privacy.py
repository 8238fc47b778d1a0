"""Incognito cannot be lost, and what is forgotten leaves every screen."""

from playwright.sync_api import expect

from tests.conftest import files_holding, texts

SECRET = "I owe Quentin money"


def test_only_its_own_button_ends_incognito(tab, memory, home):
    tab.say("I keep bees")
    tab.menu("Go Incognito")
    expect(tab("#welcome")).to_contain_text("keeps nothing", use_inner_text=True)
    expect(tab("#welcome")).not_to_contain_text("remembers", use_inner_text=True)
    tab.say(SECRET)
    tab.is_accessible()
    tab.menu(tab("#conversations a"))
    expect(tab("#composer")).to_be_hidden()
    tab.use("Back to Incognito")
    expect(tab(".said")).to_contain_text(SECRET)
    tab.page.reload()
    tab.ready().holds_no("Quentin")
    other = tab.another().ready()
    for each in (other, tab):
        each.page.bring_to_front()
        expect(each("#incognito-banner")).to_be_in_viewport()
        expect(each.page).to_have_title("Incognito · Mosaic")
        each.say(SECRET)
    tab("#composer textarea").fill("and Quentin knows")
    tab.use("End Incognito")
    tab.ready().holds_no("Quentin")
    expect(other("#incognito-banner")).to_be_visible()
    tab.say("They swarmed today")
    assert texts(memory) == ["I keep bees", "They swarmed today"]
    assert files_holding(home, "Quentin") == []


def test_a_message_that_is_talked_over_in_incognito_stays_unstored(tab, hanging, model, home):
    tab.menu("Go Incognito")
    tab.send(SECRET)
    expect(tab("#stop")).to_be_visible()
    tab.send("and it is due today")
    expect(tab(".said")).to_have_count(2)
    hanging.set()
    expect(tab(".turn").last).to_contain_text("Why this reply")
    tab.say("what now?")
    assert SECRET in str(model.prompts[-1])
    assert files_holding(home, "Quentin") == []


def test_forgetting_clears_every_screen_and_tab(tab, model):
    model.replies = ["So Quentin is waiting."]
    tab.say(SECRET)
    tab.say("I keep bees")
    tab.use("Why this reply")
    other = tab.another("/#/perspectives")
    other.type("A message for the viewpoints", SECRET)
    expect(other("#difference")).to_be_visible()
    other.menu("Go Incognito")
    other.say(SECRET)
    other.menu("About you")
    other.type("Search your memories", "Quentin")
    other.use(other("#found .memory").filter(has_text=SECRET).first.get_by_role("button"))
    other.use("Forget", "#found")
    other.use("Forget", "dialog")
    other.holds_no("Quentin")
    tab.holds_no("Quentin")
    expect(tab(".said")).to_have_text("You: I keep bees")
    other.page.go_back()
    other.ready().holds_no("Quentin")
    expect(other("#incognito-banner")).to_be_visible()


def test_forgetting_by_button_by_talking_and_from_elsewhere(tab, memory):
    tab.say("I keep bees")
    tab.say("My sister Maren is a nurse")
    tab.use("Forget")
    tab.use("Forget", "dialog")
    tab.holds_no("Maren")
    tab.say(SECRET)
    tab.say("Please forget what I told you about Quentin")
    tab.holds_no("Quentin")
    expect(tab(".turn")).to_have_count(2)
    expect(tab(".turn").last.locator(".reply")).to_be_visible()
    memory.forget_turn("ana", 1)
    tab.holds_no("bees")
    expect(tab("#welcome")).to_be_visible()
