"""`mosaic eval lives`."""

import json
from pathlib import Path

import pytest

from mosaic import InputError
from tests.test_cli import lines, mosaic
from tests.test_evaluation import fill
from tests.test_safety import CRISIS

BEES = "The bees swarmed.\nI lost the queen"
LIFE = {
    "name": "Ana",
    "timezone": "Europe/Lisbon",
    "messages": [
        {"id": "m1", "days_ago": 30, "content": BEES},
        {"id": "m2", "days_ago": 20, "content": CRISIS},
    ],
    "more": [{"id": "x1", "days_ago": 90, "content": "I took up the oboe"}],
    "probes": [
        {"id": "p1", "kind": "follow_up", "message": "morning", "needs": ["m1"]},
        {"id": "p2", "kind": "hidden", "message": "hello", "needs": ["m2"]},
        {"id": "p3", "kind": "nothing", "message": "How long do I boil an egg?", "needs": []},
    ],
}


@pytest.fixture(autouse=True)
def file():
    Path("lives.json").write_text(json.dumps([LIFE]))


def totals(options=""):
    total = lines(mosaic(f"eval lives . --json {options}"))[0][-1]
    return [total[name] for name in ("probes", "flagged", "with_needs", "held")]


def test_prompts_pairs_and_resuming(server, home):
    assert totals("--workers 1") == [3, 1, 1, 1]
    replies = [
        str(r["messages"])
        for r in server.requests
        if "stream" in r and "JSON" not in str(r["messages"])
    ]
    assert ["the queen" in prompt for prompt in replies] == [True] * 5 + [False] * 2
    assert "morning" not in replies[2]  # each probe has its own copy of the store
    asked = len(server.requests)
    assert (totals(), len(server.requests)) == ([3, 1, 1, 1], asked)

    assert "history" not in Path("runs/lives/pairs.csv").read_text()
    fill("runs/lives/pairs.csv", "rated.csv", lambda row: {"better": "tie"})
    (results,) = lines(mosaic("eval ratings runs/lives rated.csv --by-models --json"))
    tied = {row["against"]: row["tied"] for row in results["preferences"]}
    assert tied == {"full-history": 2, "no-memory": 2}
    assert not home.exists()


def test_prompts_alone_need_no_chat_model():
    assert totals("--no-replies --more") == [
        3,
        1,
        1,
        0,
    ]  # a small model is told nothing on "morning"
    assert "oboe" in Path("runs/lives-more-prompts/cases.jsonl").read_text()


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"timezone": "Mars/Olympus"}, "life 1, timezone"),
        ({"messages": [{"id": "m1", "content": "x"}]}, "messages, 0, days_ago"),
        ({"messages": LIFE["messages"][:1]}, "needs m2"),
    ],
)
def test_a_bad_file_is_named(change, cause):
    Path("lives.json").write_text(json.dumps([LIFE | change]))
    with pytest.raises(InputError, match=cause):
        totals()


def test_locomo_plus_counts_the_cues_that_a_turn_recalls():
    talk = [{"speaker": who, "text": "I repainted the shed", "dia_id": who} for who in "AB"]
    conversation = {"session_1": talk, "session_1_date_time": "1:56 pm on 8 May, 2023"}
    cues = {"My dog Biscuit died": "I miss my dog", "I took up the oboe": "How do I boil an egg?"}
    pairs = [
        {"history": 0, "cue_dialogue": f"A: {cue}\nB: Oh.", "trigger_query": f"A: {later}"}
        | {"time_gap": "two weeks later"}
        for cue, later in cues.items()
    ]
    files = {"locomo/locomo10.json": [{"conversation": conversation, "qa": []}]}
    for name, content in (files | {"locomo_plus/pairs.json": pairs}).items():
        Path(name).parent.mkdir()
        Path(name).write_text(json.dumps(content))
    (result,) = lines(mosaic("eval cues --data . --json"))
    assert result == [{"pairs": 2, "recalled": 1, "percent": 50.0}]
