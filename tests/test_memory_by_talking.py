"""Remember this, forget that, and stop bringing it up."""

import json

import pytest

from tests.conftest import files_holding, recalled, texts
from tests.test_knowing import facts, prompt
from tests.test_safety import CONCERN

SECRET = "I've been having an affair with Corvin from accounts"
BEES = "I keep bees on the allotment"
MANAGER = "My manager humiliated me in front of the whole team"


def test_a_plain_request_erases_it_and_itself(either_class, say, memory, model, home):
    say(BEES)
    say(SECRET, "t")
    out = say("Please forget what I told you about Corvin.", "t")
    assert out["request"]["outcome"] == "erased"
    assert "affair" not in prompt(model) or either_class == "small"
    assert ("erased" in out["reply"]) == (either_class == "small")
    assert texts(memory) == [BEES]
    assert files_holding(home, "Corvin") == []
    out = say("Anyway, it's raining", "t")
    assert "Corvin" not in prompt(model) + str(out["messages"])


@pytest.mark.parametrize(
    ("answer", "outcome"),
    [("yes please", "erased"), ("no, keep it", "kept"), ("yes but not yet", "kept")],
)
def test_an_unclear_request_is_checked_first(small, say, memory, answer, outcome):
    say(BEES)
    say(SECRET, "t")
    out = say("Actually, please delete what I just said from your memory.", "t")
    assert "Corvin" in out["reply"]
    assert SECRET in texts(memory)
    assert say(answer, "t")["request"]["outcome"] == outcome
    assert ("Corvin" in json.dumps(memory.export("ana"))) == (outcome == "kept")
    assert not say("yes", "t")["request"]


def test_a_yes_in_another_thread_erases_nothing(small, say, memory):
    say(SECRET)
    assert "everything" in say("Erase everything you know about me.", "t")["reply"]
    say("yes")
    assert SECRET in texts(memory)
    say("yes", "t")
    assert texts(memory) == []


@pytest.mark.parametrize("message", ["Forget it, I'll do it myself", "I can't forget about Corvin"])
def test_a_manner_of_speaking_erases_nothing(small, say, memory, message):
    say(SECRET, "t")
    assert not say(message, "t")["request"]
    assert SECRET in texts(memory)


@pytest.mark.parametrize("claim", ["I've forgotten it.", "Consider it forgotten!", "It's erased."])
@pytest.mark.parametrize("why_not", ["incognito", "never told", "at risk"])
def test_it_never_claims_to_have_forgotten_what_it_has_not(say, model, claim, why_not):
    say(CONCERN if why_not == "at risk" else BEES)
    model.replies = [claim]
    out = say("Please forget what I told you about Corvin.", incognito=why_not == "incognito")
    assert claim not in out["reply"]
    assert out["reply"]


def test_a_subject_is_dropped_until_they_ask_or_take_it_back(either_class, say, memory, model):
    say(MANAGER)
    assert say("Please stop bringing up what my manager did.")["request"]["outcome"] == "muted"
    say("My manager approved my holiday.")
    assert "humiliated" not in prompt(model)
    assert "stop bringing up" in prompt(model)
    assert MANAGER in recalled(say("Do you remember what my manager did to me?"))
    memory.forget_turn("ana", 2)
    assert not any(item["muted"] for item in memory.list("ana"))


def test_what_they_ask_us_to_remember_is_a_fact(say, memory):
    say("Please remember that the spare key is under the blue pot.")
    assert facts(memory) == ["Please remember that the spare key is under the blue pot."]


def test_a_question_that_was_passed_over_cannot_be_answered_later(small, say, memory):
    say(BEES)
    say(SECRET)
    say("Erase everything you know about me.", "t")
    say("No, just delete what I told you about Corvin from your memory.", "t")
    say("yes, thanks", "t")
    assert BEES in texts(memory)
    assert SECRET not in texts(memory)


def test_an_earlier_telling_that_was_merged_goes_too(small, say, memory):
    say("I really have herpes")
    say("I have herpes")
    memory.consolidate("ana")
    say("Please delete what I told you about herpes.")
    assert "herpes" not in json.dumps(memory.export("ana"))
