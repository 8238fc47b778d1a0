"""Forgetting, editing, export and import."""

import json
from pathlib import Path

import pytest
from langchain_community.chat_loaders.telegram import TelegramChatLoader
from langchain_core.chat_sessions import ChatSession
from langchain_core.messages import AIMessage, HumanMessage, messages_to_dict

from mosaic import InputError, create_graph
from tests.conftest import files_holding, recalled, texts

SECRET = "My dog Zyxwort died"
LINES = [
    {"role": "user", "content": "I adopted a greyhound", "id": "a", "time": "2026-03-31T18:00:00"},
    {"role": "assistant", "content": "What is her name?", "id": "b"},
    {"role": "user", "content": "I started learning the cello", "id": "c"},
]


def id_of(memory, text, tier="episodic"):
    return next(item["id"] for item in memory.list("ana", tier=tier) if item["text"] == text)


@pytest.fixture
def echoed(say, model):
    """The secret, repeated by the agent in its thread and in another."""
    model.replies = ["Poor Zyxwort. I'm listening."]
    say(SECRET, "t")
    say("Work is busy", "t")
    assert SECRET in recalled(say("I miss my dog", "other"))
    model.replies = ["I see."]


@pytest.mark.usefixtures("echoed")
@pytest.mark.parametrize("tier", ["episodic", "semantic"])
def test_forgetting_leaves_no_trace_on_disk(memory, home, tier):
    assert files_holding(home, "Zyxwort")
    memory.forget("ana", id_of(memory, SECRET, tier))
    assert files_holding(home, "Zyxwort") == []
    assert texts(memory) == ["Work is busy", "I miss my dog"]
    assert memory.search("ana", "busy at work")[0]["text"] == "Work is busy"
    assert memory.explain("ana", 2)["reply"] == "[forgotten] I'm listening."


@pytest.mark.usefixtures("echoed")
def test_what_was_forgotten_does_not_come_back(say, memory, model, home):
    exported = memory.export("ana")
    memory.forget("ana", id_of(memory, SECRET))
    out = say("The house is quiet", "t")
    assert "Zyxwort" not in str(model.prompts[-1]) + str(out["messages"][0])
    resent = [("user", SECRET), ("ai", "Poor Zyxwort."), ("user", "I slept badly")]
    create_graph(model=model).invoke({"messages": resent}, context={"user_id": "ana"})
    assert "Zyxwort" not in str(model.prompts[-1])
    assert (
        memory.import_("ana", exported).forgotten
        == memory.import_("ana", resent[:1]).forgotten
        == 1
    )
    assert files_holding(home, "Zyxwort") == []


def test_forgetting_a_person_leaves_everyone_else(say, memory, home):
    say(SECRET)
    say("My cat Quillon is ill", user="bob")
    before = memory.export("bob")
    with pytest.raises(InputError, match="no memory"):
        memory.forget("bob", id_of(memory, SECRET))
    memory.forget_all("ana")
    assert memory.list("ana") == files_holding(home, "Zyxwort") == []
    assert memory.export("bob") == before
    assert memory.search("bob", "my cat")


@pytest.mark.usefixtures("echoed")
def test_an_edit_keeps_the_id_and_erases_the_old_words(memory, home):
    before = id_of(memory, SECRET)
    assert memory.edit("ana", before, "My ferret Pip died")["id"] == before
    assert memory.search("ana", "ferret")[0]["text"] == "My ferret Pip died"
    assert files_holding(home, "Zyxwort") == []


@pytest.mark.usefixtures("echoed")
def test_an_export_is_lossless(memory):
    exported = json.loads(json.dumps(memory.export("ana")))
    assert memory.import_("ana", exported).added == 0
    assert memory.import_("bob", exported).added == 3
    assert texts(memory, "bob") == texts(memory)
    memory.forget_all("ana")
    memory.import_("ana", exported)
    assert memory.export("ana") == exported


@pytest.mark.parametrize(
    "content",
    [
        "\n".join(map(json.dumps, LINES)),
        "\ufeff" + "\r\n\r\n".join(map(json.dumps, LINES)) + "\r\n",
        json.dumps(LINES, indent=2),
        json.dumps({"messages": LINES}),
        json.dumps(LINES).replace('"role": "user"', '"Role": "User"'),
        json.dumps(LINES).replace("2026-03-31T18:00:00", "31/03/2026 6:00 pm"),
    ],
)
def test_files_as_people_save_them_import_once(memory, content):
    Path("history").write_text(content, encoding="utf-8", newline="")
    assert memory.import_("ana", "history").added == 3
    assert memory.import_("ana", LINES).added == 0
    hit = memory.search("ana", "What kind of dog do I have?")[0]
    assert (hit["source_ids"], hit["time"]) == (["a"], "2026-03-31T18:00:00+00:00")


@pytest.mark.parametrize(
    ("last", "cause"),
    [
        ("{oops", "line 2"),
        ('{"role": "wizard", "content": "x"}', "Message 2, role"),
        ('{"role": "user"}', "Message 2, content"),
        ('{"role": "user", "content": "x", "time": "01/02/2026"}', "more than one date"),
        ("[" * 100_000, "nested"),
    ],
    ids=range(5),
)
def test_a_bad_file_imports_nothing(memory, last, cause):
    Path("history").write_text(f"{json.dumps(LINES[0])}\n{last}")
    with pytest.raises(InputError, match=cause):
        memory.import_("ana", "history")
    assert memory.list("ana") == []


@pytest.mark.parametrize("content", ["", "[]", '{"role": "system", "content": "Be kind"}'])
def test_a_file_with_no_messages_is_an_error(memory, content):
    Path("history").write_text(content)
    with pytest.raises(InputError, match="no messages"):
        memory.import_("ana", "history")


@pytest.mark.parametrize("wrap", [list, messages_to_dict, lambda m: [ChatSession(messages=m)]])
def test_langchain_messages_and_sessions(memory, wrap):
    memory.import_("ana", wrap([HumanMessage("I keep bees"), AIMessage("How many hives?")]))
    assert [(i["kind"], i["text"]) for i in memory.list("ana")] == [
        ("episode", "I keep bees"),
        ("reply", "How many hives?"),
    ]


def test_a_chat_loader_needs_to_know_who_the_person_is(memory):
    said = [("Ana", ["I keep ", {"type": "bold", "text": "bees"}]), ("Bo", "I have a sister")]
    chat = [{"from": who, "text": text, "date": "2026-03-31T18:00:00"} for who, text in said]
    Path("result.json").write_text(json.dumps({"messages": chat}))
    with pytest.raises(InputError, match="Several people"):
        memory.import_("ana", TelegramChatLoader("result.json"))
    memory.import_("ana", TelegramChatLoader("result.json"), speaker="Ana")
    memory.consolidate("ana")
    (fact,) = memory.list("ana", tier="semantic")
    assert (fact["text"].split(), fact["time"][:10]) == (["I", "keep", "bees"], "2026-03-31")


def test_forgetting_takes_the_discarded_wording_too(model, memory, home):
    graph = create_graph(model=model)
    start = graph.invoke({"messages": [("user", "I paint")]}, context={"user_id": "ana"})[
        "messages"
    ]
    for wording in ("My dog Zyxwort deid", SECRET):
        graph.invoke({"messages": [*start, ("user", wording)]}, context={"user_id": "ana"})
    memory.forget("ana", id_of(memory, SECRET))
    assert files_holding(home, "Zyxwort") == []


def test_an_edit_does_not_revive_an_outdated_fact(say, memory):
    say("Sam and I are engaged. We met in Leeds.")
    say("Sam and I split up")
    episode = id_of(memory, "Sam and I are engaged. We met in Leeds.")
    memory.edit("ana", episode, "Sam and I are engaged. We met in York.")
    assert all(item["superseded_by"] for item in memory.list("ana") if "engaged" in item["text"])
