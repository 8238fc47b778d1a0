"""That the benchmark measures what it says. No time is asserted."""

import pytest

from mosaic.evals.bench import simulated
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
