"""Pinning and muting a memory by hand."""

import json

import pytest

from mosaic import InputError, Memory
from tests.conftest import days_ago
from tests.test_cli import lines, mosaic

BEES, SISTER = "I keep bees on my allotment.", "My sister Maren is a nurse."


@pytest.fixture
def facts(memory):
    memory.import_("ana", days_ago(9, f"{BEES} {SISTER}"))
    memory.consolidate("ana")
    return {fact["text"]: fact["id"] for fact in memory.list("ana", tier="semantic")}


def last_prompt(model):
    return "\n".join(message.text for message in model.prompts[-1])


def test_a_pinned_fact_reaches_every_reply_through_an_edit_and_an_export(
    small, say, model, memory, facts
):
    assert memory.pin("ana", facts[BEES])["pinned"]
    edited = memory.edit("ana", facts[BEES], "I keep hens on my allotment.")
    memory.import_("bo", memory.export("ana"))
    for user in ("ana", "bo"):
        say("thanks", user=user)
        assert last_prompt(model).count("I keep hens") == 1
    assert not memory.pin("ana", edited["id"], pinned=False)["pinned"]
    say("thanks")
    assert "hens" not in last_prompt(model)


def test_the_models_reading_leaves_a_pinned_fact_standing(model, memory, facts):
    memory.pin("ana", facts[BEES])
    note = {"fact": "Keeps bees.", "quote": BEES, "messages": [1], "topic": "goal", "importance": 2}
    model.analyses = [json.dumps({"facts": [note]})]
    assert Memory(model=model).consolidate("ana").read_by_model == 1
    known = {fact["text"]: fact["pinned"] for fact in memory.list("ana", tier="semantic")}
    assert (known[BEES], known["Keeps bees."]) == (True, False)


def test_a_corrected_note_outdates_the_words_that_it_came_from(say, model, memory):
    said = "my sister priya is getting married on the 16th"
    memory.import_("ana", days_ago(2, said))
    note = {"fact": "Priya marries on the 16th.", "quote": said, "messages": [1], "topic": "event"}
    model.analyses = [json.dumps({"facts": [note | {"importance": 2}]})]
    Memory(model=model).consolidate("ana")
    memory.edit("ana", memory.about("ana")["facts"]["event"][0]["id"], "Priya marries on the 23rd.")
    model.analyses = []
    for message in ("what day is priya getting married again?", "any good pasta ideas?"):
        say(message)
        assert ("23rd" in last_prompt(model), "16th" in last_prompt(model)) == (True, False)


def test_a_muted_fact_takes_its_message_along_and_spares_the_other_facts(
    either_class, say, model, memory, facts
):
    assert memory.mute("ana", facts[BEES])["muted"]
    say("Would a nurse like honey from an allotment?")
    assert "keep bees" not in last_prompt(model)
    assert not memory.get("ana", facts[SISTER])[0]["muted"]
    memory.mute("ana", facts[SISTER])
    memory.mute("ana", facts[SISTER], muted=False)
    assert memory.list("ana", tier="episodic")[0]["muted"]
    assert not memory.pin("ana", facts[BEES])["muted"]
    assert not any(item["muted"] for item in memory.list("ana"))


def test_what_cannot_be_pinned_is_refused(memory, facts):
    with pytest.raises(InputError, match="Only a fact"):
        memory.pin("ana", memory.list("ana", tier="episodic")[0]["id"])
    with pytest.raises(InputError, match="together"):  # noqa: PT012
        for number in range(200):
            memory.add("ana", f"Ana has {number} " + "very " * max(0, 150 - 50 * number))
    with pytest.raises(InputError, match="together"):
        memory.pin("ana", facts[BEES])


def test_from_the_command_line(facts):
    for command, mark in (("pin", "pinned"), ("mute", "muted")):
        asked = "memory", command, facts[BEES], "-u", "ana", "--json"
        assert [lines(mosaic(*asked, *undo))[0][mark] for undo in ([], ["--undo"])] == [True, False]
