"""That the benchmark measures what it says. No time is asserted."""

import pytest

from mosaic import Settings
from mosaic.evals.bench import load, simulated
from tests import corpus
from tests.test_cli import lines, mosaic


def test_the_three_systems_get_the_same_turns(tmp_path, server, home):
    corpus.write(tmp_path)
    (tables,) = lines(mosaic("bench --data . --turns 2 --json"))
    calls = {row["system"]: (row["turns"], row["most_calls"]) for row in tables["systems"]}
    assert calls == {"default": (2, 2), "single": (2, 1), "paper": (2, 4)}
    single = [r for r in server.requests if "empathetic companion" in r["messages"][0]["content"]]
    assert {request["max_tokens"] for request in single} == {7}
    assert not home.exists()


def test_a_simulation_says_so(tmp_path, monkeypatch):
    monkeypatch.setattr(simulated, "sleep", lambda _: None)
    corpus.write(tmp_path)
    assert "SIMULATED" in mosaic("bench --data . --simulated --turns 1").stdout
    a_call, a_token_in, a_token_out = simulated.pace()
    assert 4 * a_call + 1900 * a_token_in + 480 * a_token_out == pytest.approx(3.2, rel=0.15)


def test_the_simulated_endpoint_is_understood_the_first_time(tmp_path, monkeypatch):
    monkeypatch.setattr(simulated, "sleep", lambda _: None)
    corpus.write(tmp_path)
    (tables,) = lines(mosaic("bench --data . --simulated --turns 2 --json"))
    calls = {row["system"]: row["most_calls"] for row in tables["systems"]}
    assert calls == {"default": 2, "single": 1, "paper": 4}


SAID = [
    {"message": f"My sister has been in hospital for {days} days now", "reply": "I'm sorry."}
    for days in range(2, 40)
]


def test_the_memories_have_feelings_and_every_stage_is_timed(memory):
    parts = {row["part"] for row in load.overhead(SAID, Settings(), turns=1, memories=6)}
    assert {"perception", "event", "response", "remember", "whole turn"} <= parts
    feelings = [item["text"] for item in memory.list("ana", tier="perceptual")]
    assert len(feelings) == 6 + 2
    assert not any(feeling.startswith("neutral") for feeling in feelings)


def test_checkpoints_grow_with_the_thread_unless_it_is_trimmed():
    rows = load.long_thread(SAID, Settings(), turns=2, lengths=(25, 150))
    size = {(row["history"], row["turn"]): row["checkpoints kB a turn"] for row in rows}
    assert size["resent", 150] == 0
    assert size["checkpointed", 150] > 2 * size["checkpointed", 25]
    assert size["last 20 kept", 150] < 1.3 * size["last 20 kept", 25]


def test_the_prompt_stops_growing_with_the_history():
    settings = Settings(method={"memory_tokens": 150})
    short, long = load.long_history(SAID, settings, turns=1, sizes=(15, 35))
    assert 150 < long["prompt tokens"] < 1.1 * short["prompt tokens"]


def test_everyone_in_a_crowd_is_answered(memory, monkeypatch):
    monkeypatch.setattr(simulated, "sleep", lambda _: None)
    load.crowd(SAID, Settings(), people=3)
    assert [len(memory.turns(f"1-{person}")) for person in range(3)] == [3, 3, 3]
