"""Each server here plays what a provider's docs or users report of it."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mosaic import ModelRejectedError, ModelUnavailableError, create_graph
from mosaic.errors import ModelOutputError
from mosaic.models.thinking import ThoughtFilter
from mosaic.testing import ANALYSIS, ScriptedChatModel
from tests.conftest import Chat, texts
from tests.model_server import REPLY
from tests.test_cli import mosaic
from tests.test_models import SAD, step
from tests.test_safety import CONCERN

REFUSALS = {
    "max_tokens": "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.",
    "temperature": "Unsupported value: 'temperature' does not support 0.4 with this model.",
    "seed": 'Invalid JSON payload received. Unknown name "seed": Cannot find field.',
    "stream_options": "Unrecognized request argument supplied: stream_options",
    "response_format": "This response_format type is unavailable now",
    "reasoning_effort": "Reasoning is mandatory for this endpoint and cannot be disabled.",
}
THOUGHT = "They sound a bit dramatic. I should be kind."


def refusing(server, *fields):
    def check(body):
        for field in (field for field in fields if field in body):
            server.error = {"message": REFUSALS[field]}
            return 400
        return None

    server.before_answer = check


def streamed(graph, message=SAD):
    chunks = graph.stream({"messages": [("user", message)]}, stream_mode="messages")
    return "".join(chunk.text for chunk, _ in chunks)


@pytest.fixture
def hosted(server, monkeypatch):
    """The server stands in, as a proxy, for whatever host the settings name."""
    for name in ("no_proxy", "NO_PROXY", "HTTP_PROXY", "ALL_PROXY", "all_proxy"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("http_proxy", server.url.removesuffix("/v1"))
    return lambda url: Chat(settings={"base_url": url, "api_key": "k", "random_seed": 1})(SAD)


def test_refused_fields_are_left_out_from_then_on(server):
    refusing(server, *REFUSALS)
    say = Chat(settings={"random_seed": 1})
    out = say(SAD)
    assert (out["reply"], out["risk"]["source"]) == (REPLY, "screen")
    assert out["cognition"]["source"] == "model"
    assert not any("fallback" in each for each in out["trace"])
    server.requests.clear()
    say(SAD)
    assert [request["max_completion_tokens"] for request in server.requests] == [1024, 1024]


def test_a_refusal_that_only_quotes_the_message_teaches_nothing(server):
    say = Chat()
    server.fault, server.error = 400, {"message": "Too long: 'I have a temperature'"}
    with pytest.raises(ModelOutputError):
        say(SAD)
    server.fault = None
    say(SAD)
    assert server.requests[-1]["temperature"] == 0.4


def test_extra_fields_overrule_ours_and_stay_with_their_server(server, monkeypatch):
    extra = {"reasoning_effort": "low", "temperature": None, "max_completion_tokens": 99}
    monkeypatch.setenv("MOSAIC_EXTRA_BODY", json.dumps(extra))
    roles = {"cognition": {"base_url": f"{server.url}/other"}}
    Chat(settings={"roles": roles})(SAD)
    appraisal, reply = server.requests
    assert (reply["reasoning_effort"], reply["max_completion_tokens"]) == ("low", 99)
    assert not {"temperature", "max_tokens"} & reply.keys()
    assert "reasoning_effort" not in appraisal


def test_a_large_context_does_not_ask_for_a_huge_answer(server):
    Chat(settings={"context_tokens": 128_000})(SAD)
    assert server.requests[-1]["max_tokens"] == 4096


@pytest.mark.parametrize(
    ("status", "words"),
    [(400, "System role not supported"), (500, "Conversation roles must alternate user/assistant")],
)
def test_a_template_with_no_system_role(server, status, words):
    def check(body):
        roles = [message["role"] for message in body["messages"]]
        return status if roles != (["user", "assistant"] * 9)[: len(roles)] else None

    server.before_answer, server.error = check, {"message": words}
    say = Chat()
    assert [say(SAD, "t")["reply"], say("She is old", "t")["reply"]] == [REPLY, REPLY]
    assert "You are Mosaic" in server.requests[-1]["messages"][0]["content"]
    assert "no system role" in mosaic("doctor").stdout


@pytest.mark.parametrize(
    "form", ["%s</think>\n", "<think>%s</think>", "<thought>%s</thought> ", "[THINK]%s[/THINK]"]
)
def test_thinking_reaches_no_stream(server, form):
    server.reply = form % THOUGHT + REPLY
    for graph in (create_graph(), create_graph(model=ScriptedChatModel(replies=[server.reply]))):
        assert [streamed(graph), streamed(graph)] == [REPLY, REPLY]


@given(st.lists(st.integers(1, 6), min_size=80, max_size=80), st.booleans())
def test_a_tag_can_be_split_anywhere(sizes, opened):
    text, said = "<think>" * opened + f"{THOUGHT}</think>I <3 you [a lot] <b", ""
    thoughts = ThoughtFilter(holding=not opened)
    for size in sizes:
        said, text = said + thoughts.feed(text[:size]), text[size:]
    assert said + thoughts.rest() == "I <3 you [a lot] <b"


@pytest.mark.parametrize("cut", [{"reasoning": THOUGHT}, f"<think>{THOUGHT}", THOUGHT])
def test_thinking_that_uses_up_the_limit_gets_more_room(server, cut):
    def think(body):
        enough = body["max_tokens"] > 2000
        server.reply, server.finish = (REPLY, "stop") if enough else (cut, "length")
        server.error = {"message": REFUSALS["reasoning_effort"]}
        return 400 if "reasoning_effort" in body else None

    server.before_answer = think
    assert streamed(create_graph()) == REPLY


@pytest.mark.parametrize(
    ("reply", "finish", "cause"),
    [
        ({"reasoning_content": THOUGHT}, "length", "on thinking"),
        ({"refusal": "I can't help with that."}, "stop", "declined"),
        ("", "content_filter: PROHIBITED_CONTENT", "content filter"),
        (" \n", "stop", "empty answer"),
    ],
)
def test_no_answer_is_an_error_but_for_someone_at_risk(server, memory, reply, finish, cause):
    server.reply, server.finish = reply, finish
    with pytest.raises(ModelOutputError, match=cause):
        Chat()(SAD)
    assert texts(memory) == [SAD]
    assert cause in mosaic("doctor").stdout
    server.analysis = ANALYSIS.replace('"none"', '"concern"')
    assert cause in step(Chat()(CONCERN), "concern")["fallback"]


@pytest.mark.parametrize("analysis", ["No.", ANALYSIS.replace('"risk": "none", ', "")])
def test_a_failed_risk_judgement_is_reported(server, caplog, analysis):
    server.analysis = analysis
    assert "answered with" in step(Chat()(SAD), "cognition")["fallback"]
    assert "Only the local screen" in caplog.text
    assert mosaic("doctor").exit_code == 1


@pytest.mark.parametrize("finish", ["length", "max_tokens", "MAX_TOKENS", "content_filter"])
def test_a_fragment_is_not_released(server, finish):
    server.reply, server.finish = "That sounds hard. You should never", finish
    assert Chat()(SAD)["reply"] == "That sounds hard."


def test_an_error_in_the_stream_is_not_an_answer(server):
    server.finish = "error"
    with pytest.raises(ModelUnavailableError, match="cut off"):
        Chat()(SAD)


def test_repeated_usage_counts_once(server):
    server.usage_in_each_chunk = True
    spent = step(Chat()(SAD), "response")
    assert (spent["tokens_in"], spent["tokens_out"]) == (11, 7)


@pytest.mark.parametrize(("asked", "waits"), [("5", [5, 5]), ("90", [])])
def test_retry_after_is_kept_to(server, monkeypatch, asked, waits):
    waited = []
    monkeypatch.setattr("tenacity.nap.time", type("Clock", (), {"sleep": waited.append}))
    server.fault, server.error_headers = 429, {"Retry-After": asked}
    with pytest.raises(ModelUnavailableError, match=f"asks for {asked} s"):
        Chat()(SAD)
    assert (waited, len(server.requests)) == (waits, len(waits) + 1)


@pytest.mark.parametrize(("status", "error"), [(402, {}), (429, {"code": "insufficient_quota"})])
def test_no_credit_is_named_at_once(server, status, error):
    server.fault, server.error = status, error
    with pytest.raises(ModelRejectedError, match="out of credit"):
        Chat()(SAD)
    assert len(server.requests) == 1


def test_openais_variables_reach_no_other_server(server, monkeypatch):
    for name in ("OPENAI_ORG_ID", "OPENAI_PROJECT_ID"):
        monkeypatch.setenv(name, "stray")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Gateway-Key: stray")
    Chat()(SAD)
    assert len(server.heads) == 3
    assert not any("stray" in str(headers) for _, headers in server.heads)


@pytest.mark.parametrize(
    ("given", "asked"),
    [
        ("/", "/openai/v1/chat/completions"),
        ("/openai/v1/", "/openai/v1/chat/completions"),
        ("/openai/deployments/d/chat/completions?api-version=2024-10-21", None),
    ],
)
def test_azure(server, hosted, given, asked):
    assert hosted(f"http://acme.openai.azure.com{given}")["reply"] == REPLY
    address, headers = server.heads[-1]
    assert (address, headers["api-key"]) == (f"http://acme.openai.azure.com{asked or given}", "k")
    assert server.requests[-1]["max_completion_tokens"] == 4096


def test_anthropic_lists_its_models_by_its_own_rules(server, hosted):
    server.listed = {"max_input_tokens": 8000}
    hosted("http://api.anthropic.com/v1/")
    _, headers = server.heads[0]
    assert (headers["x-api-key"], headers["anthropic-version"]) == ("k", "2023-06-01")
    assert server.requests[-1]["max_tokens"] == 2000


def test_gemini_is_sent_no_seed_and_has_a_large_context(server, hosted):
    hosted("http://generativelanguage.googleapis.com/v1beta/openai/")
    assert [("seed" in r, r["max_tokens"]) for r in server.requests] == [(False, 4096)] * 2
