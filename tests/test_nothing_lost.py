"""When it is unclear whether words replace others, both are kept."""

import json
import resource
import signal
import stat
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from langchain_core.messages import HumanMessage

from mosaic import InputError, ModelError, Settings, create_graph
from mosaic.graph.build import build
from mosaic.runtime.agent import Agent
from tests.conftest import recalled, texts
from tests.test_cli import mosaic

LOSS = "My dog Zyxwort died"


class Client:
    """Sends whole histories, with no thread and no ids, as OpenAI's clients do."""

    def __init__(self, model):
        self.now = datetime.now(UTC) - timedelta(days=60)
        self.graph = build(Agent(Settings(), model, clock=lambda: self.now)).compile()

    def __call__(self, *said, after=1, user="ana", **context):
        """The person's and the agent's messages by turns, `after` some minutes."""
        return self.send(
            [(("user", "ai")[n % 2], m) for n, m in enumerate(said)], after, user, **context
        )

    def send(self, messages, after=1, user="ana", **context):
        self.now += timedelta(minutes=after)
        return self.graph.invoke({"messages": messages}, context={"user_id": user, **context})


@pytest.fixture
def client(model):
    return Client(model)


def exchanges(memory):
    return [(turn["message"], turn["reply"]) for turn in memory.turns("ana")]


def test_the_same_sentence_a_month_later_is_a_new_turn(client, model, memory):
    model.replies = ["That is early.", "Again?"]
    client("I woke at four with a migraine")
    client("I woke at four with a migraine", after=30 * 24 * 60)
    first, second = memory.turns("ana")
    assert (first["reply"], second["reply"]) == ("That is early.", "Again?")
    assert second["time"][:10] == client.now.date().isoformat() != first["time"][:10]


def test_the_same_request_at_once_is_a_retry(client, model, memory):
    model.replies = ["That is early.", "Oh no."]
    for _ in range(2):
        client("I woke at four with a migraine")
    assert exchanges(memory) == [("I woke at four with a migraine", "Oh no.")]


@pytest.mark.parametrize("second", ["My sister is getting married", "My cat Zyxwort died"])
def test_two_conversations_that_open_alike_are_both_kept(client, memory, second):
    for said in (LOSS, second):
        client("hello", client("hello")["reply"], said)
    assert texts(memory) == [LOSS, second]


def test_a_rewording_replaces_and_another_matter_does_not(client, memory):
    start = "I paint landscapes", client("I paint landscapes")["reply"]
    for said in ("My dog Zyxwort deid", LOSS, "I have an exam on Friday"):
        client(*start, said)
    assert texts(memory) == [start[0], LOSS, "I have an exam on Friday"]


@pytest.mark.parametrize("thread", ["t", None])
def test_what_was_forgotten_can_be_told_again(model, memory, thread):
    graph, config = create_graph(model=model), {"configurable": {"thread_id": thread}}
    for _ in range(3):
        graph.invoke(
            {"messages": [{"role": "user", "content": LOSS}]}, config, context={"user_id": "ana"}
        )
        assert texts(memory) == [LOSS]
        memory.forget("ana", memory.list("ana", tier="episodic")[0]["id"])


def test_a_message_whose_reply_was_never_seen_stays_listed(model, memory):
    graph, config = create_graph(model=model), {"configurable": {"thread_id": "t"}}
    start = graph.invoke({"messages": [("user", "I paint")]}, config, context={"user_id": "ana"})
    for said in (LOSS, "Are you still there? I have an exam"):  # the page was reloaded between
        messages = [*start["messages"], HumanMessage(said)]
        graph.invoke({"messages": messages}, config, context={"user_id": "ana"})
    assert texts(memory) == [turn["message"] for turn in memory.export("ana")["turns"]]
    assert LOSS in texts(memory)


def test_a_message_that_failed_is_not_glued_to_the_next(say, model, memory):
    model.replies = [ConnectionError("down")]
    with pytest.raises(ModelError):
        say("My landlord wants me out", "t")
    model.replies = ["I see."]
    say("I got an eviction notice", "t")
    assert texts(memory) == ["My landlord wants me out", "I got an eviction notice"]


@pytest.mark.usefixtures("either_class")
def test_correcting_a_word_corrects_the_replies_and_keeps_them(say, model, memory, home):
    model.replies = ["Poor Zyxwort. That is a great loss."]
    say(LOSS)
    assert LOSS in recalled(say("I miss my dog"))
    memory.edit("ana", memory.list("ana", tier="episodic")[0]["id"], "My dog Pip died")
    reply = "Poor Pip. That is a great loss."
    assert exchanges(memory) == [("My dog Pip died", reply), ("I miss my dog", reply)]


def test_an_export_is_private_and_replaces_an_older_one_only_when_whole(memory):
    memory.import_("ana", [("user", LOSS)])
    backup = Path("backup.json")
    backup.write_text("older")
    backup.chmod(0o644)
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    handler = signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (200, limits[1]))  # as on a full disk
    try:
        with pytest.raises(InputError, match="cannot be written"):
            mosaic("memory export backup.json -u ana")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        signal.signal(signal.SIGXFSZ, handler)
    assert backup.read_text() == "older"
    assert list(Path().glob(".backup*")) == []
    mosaic("memory export backup.json -u ana")
    assert json.loads(backup.read_text())["turns"][0]["message"] == LOSS
    assert stat.S_IMODE(backup.stat().st_mode) == 0o600


@pytest.mark.parametrize("command", ["forget --all --yes", "export backup.json"])
def test_an_unknown_person_is_an_error(memory, home, command):
    memory.import_("ana", [("user", LOSS)])
    Path("backup.json").write_text("older")
    with pytest.raises(InputError, match="letter case"):
        mosaic(f"memory {command} -u Ana")
    assert (texts(memory), Path("backup.json").read_text()) == ([LOSS], "older")
    assert len(list((home / "people").iterdir())) == 1


def test_a_made_up_exchange_before_every_conversation_does_not_make_them_one(client, memory):
    preamble = "I failed my exam", "That must hurt."
    for said in (LOSS, "My cat Zyxwort died"):
        client(*preamble, "hello", client(*preamble, "hello")["reply"], said)
    assert texts(memory) == [LOSS, "My cat Zyxwort died"]


def test_the_first_of_two_messages_counts_though_it_was_said_before(client, memory):
    history = [LOSS, client(LOSS)["reply"], "I paint"]
    history += [client(*history)["reply"]]
    earlier = [(("user", "ai")[n % 2], text) for n, text in enumerate(history)]
    client.send([*earlier, ("user", LOSS), ("user", "sorry")])
    assert memory.explain("ana")["message"] == f"{LOSS}\nsorry"


def test_forgetting_a_verb_leaves_a_name(say, model, memory):
    model.replies = ["I see.", "Does Will have a date for the wedding?"]
    for said in ("I will descale the kettle", "My son Will is getting married"):
        say(said, "t")
    memory.forget_turn("ana", 1)
    assert memory.explain("ana")["reply"] == model.replies[0]


def test_an_edit_leaves_earlier_replies_alone(memory):
    answer = "The clinic is closed on Monday"
    memory.import_("ana", [("user", "I need a doctor"), ("ai", answer), ("user", "Hi")])
    memory.edit("ana", memory.list("ana")[0]["id"], "I need a dentist")
    memory.import_("ana", [("user", "My exam is on Monday")])
    memory.edit("ana", memory.list("ana")[-1]["id"], "My exam is on Friday")
    assert not any("closed on Friday" in text for text in texts(memory))
