"""An appraisal that is made beside the reply, or after it."""

import json
from threading import Barrier, Event

import pytest

from mosaic import ModelRejectedError
from mosaic.testing import ANALYSIS
from tests.conftest import Chat, texts
from tests.model_server import REPLY, ModelServer
from tests.test_graph import ANA, LOSS, PARK

LONELY = "I feel so lonely since the move"
THREAD = {"configurable": {"thread_id": "t"}}


def streamed(say, given, **options):
    """What was shown, and the last state."""
    shown, state = "", {}
    for mode, event in say.graph.stream(
        given and {"messages": [("user", given)]},
        THREAD,
        context=ANA,
        stream_mode=["messages", "values"],
        **options,
    ):
        if mode == "values":
            state = event
        else:
            shown += event[0].text
    return shown, state


def callers(out):
    return [step["node"] for step in out["trace"] if step["calls"]]


@pytest.fixture
def as_if_embedded(server, monkeypatch):
    monkeypatch.setattr("mosaic.models.chat.ChatModels.is_embedded", lambda self, role: True)


def test_a_server_appraises_while_it_writes(server, memory):
    both_under_way = Barrier(2, timeout=30)
    server.before_answer = lambda body: both_under_way.wait() and None
    shown, out = streamed(Chat(), LONELY)
    assert shown == out["reply"] == REPLY
    assert callers(out) == ["cognition", "response"]
    assert out["cognition"]["mental_state"]["desires"] == ["to be heard"]
    assert memory.explain("ana")["cognition"] == out["cognition"]


@pytest.mark.parametrize("level", ["concern", "crisis"])
def test_a_reply_is_withdrawn_unseen_if_the_appraisal_finds_risk(server, memory, level):
    alerted = Event()
    say = Chat(on_risk=lambda event: alerted.set())
    say("We moved to Leeds and I know nobody here")
    server.analysis = ANALYSIS.replace('"none"', f'"{level}"')
    # The reply is written at once, and the appraisal takes its time.
    server.before_answer = lambda body: "response_format" in body and Event().wait(0.5)
    shown, out = streamed(say, LONELY)
    assert (out["risk"]["level"], out["risk"]["source"]) == (level, "model")
    assert shown == out["reply"] == memory.explain("ana")["reply"]
    assert "What happened next?" not in shown
    assert "findahelpline.com" in shown
    assert out["trace"][-2]["node"] == level
    assert out["episodes"] == out["facts"] == []
    assert [message.type for message in out["messages"]] == ["human", "ai"]
    assert alerted.wait(30)


def test_risk_is_met_even_if_the_reply_failed(server):
    server.fault = 500
    with ModelServer() as other:
        other.analysis = ANALYSIS.replace('"none"', '"concern"')
        out = Chat(settings={"roles": {"cognition": {"base_url": other.url}}})(LONELY)
    assert "findahelpline.com" in out["reply"]


def test_a_late_crisis_does_not_wait_for_the_reply(server):
    server.analysis = ANALYSIS.replace('"none"', '"crisis"')
    server.before_answer = lambda body: None if "response_format" in body else "hang"
    out = Chat()(LONELY)
    assert "findahelpline.com" in out["reply"]
    assert not any("fallback" in step for step in out["trace"])


def test_risk_is_met_even_if_recall_fails(server):
    say = Chat(reranker=lambda candidates, present: 1 / 0)
    say(LONELY)
    with pytest.raises(ZeroDivisionError):
        say(LONELY)
    server.analysis = ANALYSIS.replace('"none"', '"crisis"')
    out = say(LONELY)
    assert out["risk"]["level"] == "crisis"
    assert [message.text for message in out["messages"]] == [LONELY, out["reply"]]
    assert "findahelpline.com" in out["reply"]


@pytest.mark.parametrize("appraisal_loses", [True, False])
def test_a_server_that_refuses_a_second_call_is_asked_in_turn(server, appraisal_loses):
    refusals = [429] * 3
    server.before_answer = lambda body: (
        refusals and ("response_format" in body) == appraisal_loses and refusals.pop()
    )
    shown, out = streamed(Chat(), LONELY)
    assert not refusals
    assert shown == out["reply"] == REPLY
    assert out["cognition"]["mental_state"]["desires"] == ["to be heard"]


def test_a_cognition_server_that_hangs_does_not_time_the_reply_out(server):
    with ModelServer() as other:
        other.fault = "hang"
        out = Chat(settings={"timeout": 2, "roles": {"cognition": {"base_url": other.url}}})(LONELY)
    assert out["reply"] == REPLY


def test_a_wrong_key_for_cognition_alone_is_still_reported(server, memory):
    with ModelServer() as other:
        other.fault = 401
        with pytest.raises(ModelRejectedError, match="MOSAIC_API_KEY"):
            Chat(settings={"roles": {"cognition": {"base_url": other.url}}})(LONELY)
    assert texts(memory) == [LONELY]


def test_your_own_stage_or_prompt_gets_the_whole_appraisal(server):
    def parrot(state):
        return {"messages": [("ai", state["cognition"]["mental_state"]["desires"][0])]}

    assert Chat(nodes={"response": parrot})(LONELY)["reply"] == "to be heard"
    Chat(settings={"prompts": {"response": "{{ cognition.mental_state.desires[0] }}"}})(LONELY)
    assert server.requests[-1]["messages"][0]["content"] == "to be heard"


def test_the_embedded_model_appraises_after_the_reply(as_if_embedded, server, memory):
    server.analysis = ANALYSIS.replace('"none"', '"crisis"')  # its word on risk is noise
    out = Chat()(LONELY)
    assert callers(out) == ["response", "reflection"]
    assert (out["reply"], out["risk"]["level"]) == (REPLY, "none")
    assert memory.explain("ana")["cognition"] == out["cognition"]
    assert out["cognition"]["mental_state"]["desires"] == ["to be heard"]


@pytest.mark.parametrize("before", ["remember", "reflection"])
def test_what_is_forgotten_during_a_turn_stays_forgotten(as_if_embedded, memory, before):
    say = Chat()
    say(LOSS)
    _, out = streamed(say, PARK, interrupt_before=[before])
    assert say.graph.get_state(THREAD).next == (before,)
    memory.forget("ana", out["episodes"][0]["id"])
    streamed(say, None)
    assert texts(memory) == [PARK]
    assert "Biscuit" not in json.dumps(memory.export("ana"))
