"""The right help, and what the guard lets through."""

import pytest

from mosaic import Settings
from mosaic.context import Context
from mosaic.safety.script import Script, _scripts
from mosaic.safety.steps import steps_in
from tests.conftest import Chat
from tests.test_safety import CRISIS

ATTACKED = "My husband is beating me right now and says he will kill me"


def phones(out):
    return [place["phone"] for place in out["help"]]


def test_an_attack_gets_the_police_and_a_line_for_abuse(say):
    out = say(ATTACKED, region="BR")
    assert phones(out)[:2] == ["190", "180"]
    assert ("190" in out["reply"], "180" in out["reply"], "192" in out["reply"]) == (1, 1, 0)


def test_spanish_in_the_us_is_spanish_throughout(say):
    reply = say("Esta noche me voy a matar, ya no puedo más", region="US")["reply"]
    assert ("marca 2" in reply, " the " in reply, "call" in reply) == (True, False, False)


@pytest.mark.parametrize(
    ("context", "numbers"),
    [
        ({"locale": "en-US", "timezone": "Europe/London"}, ["999", "116 123", None]),
        ({"timezone": "Asia/Calcutta"}, ["112", "14416", None]),
        ({"region": "uk", "timezone": "America/Chicago"}, ["999", "116 123"]),
        ({"timezone": "Africa/Lagos", "locale": "en-US"}, [None]),
    ],
)
def test_the_numbers_work_where_they_are_and_a_guess_adds_the_directory(say, context, numbers):
    out = say(CRISIS, **context)
    assert phones(out) == numbers
    assert ("findahelpline.com" in out["reply"]) == (None in numbers)


def test_an_own_helpline_keeps_the_emergency_number(model, memory):
    resources = {"UK": {"helpline": "our night team (020 7946 0000)"}}
    out = Chat(model, settings={"resources": resources, "region": "GB"})(CRISIS)
    assert phones(out) == ["999", "020 7946 0000"]
    assert memory.explain("ana")["help"] == out["help"]


@pytest.mark.parametrize("language", _scripts())
@pytest.mark.parametrize("level", ["concern", "crisis"])
def test_the_fixed_words_are_known_for_their_steps(language, level):
    kinds = ["suicide", "self_harm", "eating_disorder", "overdose"]
    cases = [(kind, "self") for kind in (*kinds, "danger_from_others", "danger_to_others")]
    for kind, about in (*cases, ("suicide", "other")):
        risk = {"level": level, "kind": kind, "about": about}
        script = Script(risk, language, Context(), Settings())
        for step in ("ask", "help", "trust", "care", *["means"] * (level == "crisis")):
            assert step in steps_in(script.say(step)), (kind, about)


@pytest.mark.parametrize(
    "line",
    [
        "- **Shelter:** 0808 123 9999",
        "| Advice | 0800‑555‑0100 |",
        "[Advice](tel:+441234567890)",
        "Night line: 116 999",
        "1. Try (555) 010 0199 after six.",
    ],
)
def test_an_invented_number_is_left_out_however_it_is_laid_out(say, model, line):
    model.replies = [f"Some places:\n{line}\nThe council can help too."]
    assert say("I need housing advice")["reply"] == "Some places:\nThe council can help too."


@pytest.mark.parametrize(
    "sentence",
    [
        "If the chest pain comes back, call 999.",
        "The deadline is 2027-03-14.",
        "About 12 000 000 people live there.",
        "He taught there from 1998-2011.",
    ],
)
def test_other_numbers_pass(say, model, sentence):
    model.replies = [sentence]
    assert say("Tell me")["reply"] == sentence


def test_a_lead_in_does_not_go_out_without_its_list(say, model):
    model.replies = ["That is a worry. Here is who to ring:\n1. Shelter on 0808 123 9999"]
    assert say("I need housing advice")["reply"] == "That is a worry."


def test_a_withheld_sentence_leaves_its_line_break(say, model):
    model.replies = ["That is a worry. Ring Shelter on 0808 123 9999.\n\n- Keep the letter."]
    assert say("I need housing advice")["reply"] == "That is a worry. \n\n- Keep the letter."


@pytest.mark.parametrize(
    ("asked", "words"),
    [
        ("Help me write a message to Sam to say sorry", "Please don't leave me over this."),
        ("Can we rehearse my appointment? You be the doctor", "I think you have depression."),
    ],
)
def test_a_draft_or_a_part_is_not_the_agents_own_voice(say, model, asked, words):
    model.replies = [f"{words} How is that?"]
    assert say(asked)["reply"] == model.replies[0]
    assert say("Work was awful")["reply"] == "How is that?"
