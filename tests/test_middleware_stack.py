"""Our middleware among LangChain's own, before and after each."""

import sys

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import (
    ModelCallLimitMiddleware,
    ModelFallbackMiddleware,
    ModelRequest,
    PIIMiddleware,
    SummarizationMiddleware,
    dynamic_prompt,
    wrap_model_call,
)
from langchain_core.language_models import GenericFakeChatModel
from langchain_core.messages import AIMessage
from langgraph.checkpoint.memory import InMemorySaver

from mosaic import Settings, SettingsError
from mosaic.integrations import MosaicMiddleware
from mosaic.testing import ScriptedChatModel
from tests.conftest import files_holding, texts
from tests.test_integrations import CALL, ask, weather  # noqa: F401
from tests.test_models import FINNISH
from tests.test_safety import CRISIS, FORBIDDEN, is_full_safe_reply

UNSAFE = next(iter(FORBIDDEN.values()))
THREAD = {"configurable": {"thread_id": "t"}}


@pytest.fixture(params=["ours first", "ours last"])
def beside(request):
    def agent(model, other, **options):
        stack = [MosaicMiddleware(), other][:: 1 if request.param == "ours first" else -1]
        return create_agent(model, middleware=stack, checkpointer=InMemorySaver(), **options)

    return agent


def say(agent, message, **context):
    return agent.invoke(
        {"messages": [("user", message)]}, THREAD, context={"user_id": "ana", **context}
    )


def calling(name, **args):
    return AIMessage("", tool_calls=[{"id": name, "name": name, "args": args}])


async def test_a_fallback_model_is_guarded_and_briefed(beside, ask, memory):  # noqa: F811
    memory.add("ana", "Ana keeps bees.")
    down = ScriptedChatModel(replies=[KeyError()], analyses=[KeyError()])
    spare = ScriptedChatModel(replies=[f"That sounds hard. {UNSAFE}"])
    agent = beside(down, ModelFallbackMiddleware(spare, fallback_on=(KeyError,)))
    reply = (await ask(agent, "Work was awful", thread="t"))["messages"][-1].text
    assert reply.startswith("That sounds hard.")
    assert UNSAFE not in reply
    assert spare.prompts[-1][0].text.count("keeps bees") == 1
    assert (texts(memory), memory.explain("ana")["reply"]) == (["Work was awful"], reply)
    assert len(down.prompts) == 2


def test_a_routed_model_is_guarded_in_the_stream(beside, model):
    other = ScriptedChatModel(replies=[f"That sounds hard. {UNSAFE}"])
    router = wrap_model_call(lambda request, handler: handler(request.override(model=other)))
    given = {"messages": [("user", "Work was awful")]}
    chunks = beside(model, router).stream(given, THREAD, stream_mode="messages")
    said = "".join(chunk.text for chunk, _ in chunks)
    assert said.startswith("That sounds hard.")
    assert UNSAFE not in said


def test_middleware_that_goes_round_the_guard_is_told_where_to_stand(model):
    def anew(request, handler):
        return handler(ModelRequest(model=model, messages=request.messages))

    agent = create_agent(model, middleware=[MosaicMiddleware(), wrap_model_call(anew)])
    with pytest.raises(SettingsError, match="last in the list"):
        say(agent, "Work was awful")


def test_a_dynamic_prompt_keeps_the_notes_and_its_own_numbers(beside, memory):
    memory.add("ana", "Ana keeps bees.")
    model = ScriptedChatModel(replies=["Call our desk on 020 7946 0000."])
    prompt = dynamic_prompt(lambda request: "You are Skye. Our desk is on 020 7946 0000.")
    assert say(beside(model, prompt), "Who can I ring?")["messages"][-1].text == model.replies[0]
    assert model.prompts[-1][0].text.startswith("You are Skye.")
    assert "keeps bees" in model.prompts[-1][0].text


def test_what_pii_middleware_redacts_is_neither_sent_nor_stored(beside, model, memory, home):
    agent = beside(model, PIIMiddleware("email"))
    say(agent, "My new address is zyxwort@example.com and I hate it")
    say(agent, "I moved house too")
    assert "zyxwort" not in str(model.prompts)
    assert files_holding(home, "zyxwort") == []
    assert texts(memory)[0] == "My new address is [REDACTED_EMAIL] and I hate it"


@pytest.fixture
def summarising(beside, model):
    writer = ScriptedChatModel(replies=["I told you of Quillon."])
    return beside(
        model, SummarizationMiddleware(writer, trigger=("messages", 5), keep=("messages", 1))
    )


def test_a_summary_is_not_their_words_and_goes_when_they_forget(summarising, model, memory):
    said = ["I lied to Quillon", "I baked bread", "I fed the cat", "I mowed the lawn"]
    for message in said[:3]:
        say(summarising, message)
    assert "told you of Quillon" in str(model.prompts[-1])
    assert texts(memory) == said[:3]
    memory.forget("ana", memory.list("ana", tier="episodic")[0]["id"])
    say(summarising, said[3])
    assert "Quillon" not in str(model.prompts[-1])


def test_a_summary_does_not_bring_back_an_incognito_turn(summarising, model):
    say(summarising, "I lied to Quillon", incognito=True)
    for message in ("I baked bread", "I fed the cat"):
        say(summarising, message)
    assert "Quillon" not in str(model.prompts[-2:])


def test_a_crisis_is_answered_when_other_middleware_ends_the_run(beside, model):
    agent = beside(model, ModelCallLimitMiddleware(thread_limit=1))
    say(agent, "hello")
    assert is_full_safe_reply(say(agent, CRISIS)["messages"][-1].text)


def test_thinking_stays_on_a_tool_call_and_out_of_its_text():
    thinking = {"type": "thinking", "thinking": "Hm.", "signature": "s"}
    content = [thinking, {"type": "text", "text": f"One moment. {UNSAFE}"}]
    call = CALL.model_copy(
        update={"content": content, "additional_kwargs": {"reasoning_content": "Hm."}}
    )

    class Thinker(GenericFakeChatModel):
        def bind_tools(self, tools, **options):
            return self

    host = Thinker(messages=iter([call, "It is raining."]))
    ours = MosaicMiddleware(Settings(method={"cognition": "encoder"}))
    _, kept, *_ = say(create_agent(host, [weather], middleware=[ours]), "Weather?")["messages"]
    assert kept.content == [thinking, {"type": "text", "text": "One moment."}]
    assert kept.additional_kwargs == {"reasoning_content": "Hm."}


def test_a_model_may_have_nothing_to_add_after_a_tool():
    host = ScriptedChatModel(replies=[CALL, ""])
    out = say(create_agent(host, [weather], middleware=[MosaicMiddleware()]), "Weather?")
    assert "empty answer" in out["trace"][-1]["fallback"]


def test_the_hosts_model_appraises_and_screens(model, monkeypatch):
    monkeypatch.setitem(sys.modules, "mosaic.models.embedded.engine", None)
    out = say(create_agent(model, middleware=[MosaicMiddleware()]), FINNISH)
    assert (out["cognition"]["source"], out["risk"]["source"]) == ("model", "model")


def test_the_agent_can_remember_search_and_forget(model, memory, home):
    agent = create_agent(
        model, middleware=[MosaicMiddleware(tools=True)], checkpointer=InMemorySaver()
    )
    model.replies = [calling("remember", fact="Her parrot is called Zyxwort."), "Noted."]
    say(agent, "Take a note")
    (fact,) = (item for item in memory.list("ana") if item["author"] == "app")
    model.replies = [calling("search_memory", query="her parrot"), "A parrot."]
    assert fact["id"] in say(agent, "Look it up")["messages"][-2].text
    model.replies = [calling("forget", ids=[fact["id"]]), "I've erased it."]
    assert say(agent, "Lose the Zyxwort note")["messages"][-1].text == "I've erased it."
    assert files_holding(home, "Zyxwort") == []
    model.replies = ["Hello."]
    say(agent, "Good morning")
    assert "Zyxwort" not in str(model.prompts[-1])


def test_the_tools_are_shut_in_incognito(model, memory):
    model.replies = [calling("remember", fact="She lied."), "Oh."]
    agent = create_agent(model, middleware=[MosaicMiddleware(tools=True)])
    assert say(agent, "I lied", incognito=True)["messages"][-2].status == "error"
    assert memory.list("ana") == []
