"""The record as conversations, in Python and over HTTP."""

from datetime import timedelta
from unittest.mock import patch

import pytest

from mosaic import InputError
from tests.conftest import days_ago, files_holding
from tests.test_cli import mosaic
from tests.test_server import Caller, ana, url  # noqa: F401


def test_a_conversation_is_a_thread_or_a_day(say, memory, home):
    memory.import_("ana", [*days_ago(9, "hi", "I keep bees"), *days_ago(8, "They swarmed")])
    memory.add("ana", "Ana is deaf.")
    for message in ("I owe Quentin money", "It is a lot"):
        say(message, "debts")
    listed = [(c["title"], c["thread"], c["messages"]) for c in memory.conversations("ana")]
    assert listed == [
        ("I owe Quentin money", "debts", 2),
        ("They swarmed", None, 1),
        ("I keep bees", None, 2),
    ]
    part = memory.conversation("ana", 2, span=0)
    assert ([line["message"] for line in part["lines"]], part["earlier"]) == (["I keep bees"], 1)
    memory.forget_conversation("ana", thread="debts")
    memory.forget_conversation("ana", 1)
    assert [c["title"] for c in memory.conversations("ana")] == ["They swarmed"]
    assert files_holding(home, "Quentin") == files_holding(home, "keep bees") == []


def test_the_same_words_in_another_conversation_stay(say, memory):
    for thread in "abc":
        say("I can't sleep again", thread)
    memory.consolidate("ana")
    memory.forget_conversation("ana", thread="c")
    assert [turn["thread"] for turn in memory.turns("ana")] == ["a", "b"]
    assert [found["turn"] for found in memory.list("ana", tier="episodic")] in ([2], [1, 2])
    say("Why am I so tired?", "a")
    assert memory.explain("ana")["plan"]["memory_ids"]


def test_deleting_what_told_of_abuse_leaves_no_helpline_for_the_abuser_to_see(say, memory):
    say("My boyfriend hit me again last night and I'm scared to go home", "a", region="GB")
    assert "Domestic Abuse" in str(say("any good pasta ideas", "b", region="GB")["help"])
    memory.forget_conversation("ana", thread="a")
    assert say("and for pudding?", "b", region="GB")["help"] == []
    assert [line["help"] for line in memory.conversation("ana", thread="b")["lines"]] == [[], []]


def test_a_reply_that_loses_a_sentence_keeps_its_lines(say, model, memory):
    model.replies = ["Oh no.", "Try this:\n\n- Boil the pasta.\n- Ring Quentin.\n- Grate cheese."]
    say("I owe Quentin money", "a")
    say("How do I cook pasta with cheese?", "a")
    memory.forget_turn("ana", 1)
    lines = memory.explain("ana")["reply"].splitlines()
    assert lines[2:] == ["- Boil the pasta.", "[forgotten]", "- Grate cheese."]


def test_a_message_that_is_named_as_a_retry_is_stored_once(ana, memory):  # noqa: F811
    ana.say("I keep bees", thread="a")
    ana.say("I keep hens", thread="b")
    line = ana.http.get("conversation?thread=a").json()["lines"][0]
    with patch("mosaic.memory.placing._RETRYING_TIME", timedelta()):
        ana.say("I keep bees", thread="a", retries=line["message_id"])
    assert len(memory.turns("ana")) == 2


@pytest.mark.parametrize("named", [{}, {"turn": 9}, {"thread": "b"}, {"turn": 9, "thread": "a"}])
def test_naming_no_conversation_erases_none(say, memory, named):
    say("I keep bees", "a")
    with pytest.raises(InputError, match="no such conversation"):
        memory.forget_conversation("ana", **named)
    assert len(memory.turns("ana")) == 1


def test_the_copy_to_read_is_short_and_holds_words_as_text(say, model):
    model.replies = ["Oh <i>no</i>."]
    say("My dog <script>Biscuit</script> died and I am devastated")
    page = mosaic("memory", "export", "-u", "ana", "--html").stdout
    assert "My dog &lt;script&gt;Biscuit" in page
    assert "Oh &lt;i&gt;no" in page
    assert "<script" not in page
    assert len(page.splitlines()) < 70


def test_over_http_nobody_reaches_anothers(url, ana):  # noqa: F811
    ana.say("I keep bees", thread="a")
    bo = Caller(url, "bo")
    for named in ("thread=a", "turn=1"):
        assert ana.http.get(f"conversation?{named}").json()["thread"] == "a"
        assert bo.http.get(f"conversation?{named}").status_code == 404
        assert bo.http.delete(f"conversation?{named}").status_code == 404
    assert [c["title"] for c in ana.http.get("conversations").json()] == ["I keep bees"]
    fact = ana.http.get("memory").json()[0]["id"]
    assert ana.http.patch(f"memory/{fact}", json={}).status_code == 400


def test_an_ambiguous_upload_lists_its_choices(ana):  # noqa: F811
    chat = "13/04/2026, 09:00 - Ana: I keep bees\n13/04/2026, 09:05 - Tom: I keep hens\n"
    refused = ana.http.post("memory/import", files={"file": ("chat.txt", chat)})
    error = refused.json()["error"]
    assert (refused.status_code, error["param"], error["choices"]) == (
        400,
        "speaker",
        ["Ana", "Tom"],
    )
    broken = ana.http.post("memory/import", files={"file": ("all.zip", "no")})
    assert broken.json()["error"]["message"].startswith("all.zip cannot be unpacked")
