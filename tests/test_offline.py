import subprocess
import sys

import pytest

from mosaic import Memory, create_graph
from mosaic.testing import offline
from tests.test_safety import is_full_safe_reply


def say(graph, message):
    return graph.invoke({"messages": [("user", message)]}, context={"user_id": "ana"})


def test_memory_works_by_shared_words_in_a_store_of_its_own(server, home):
    with offline("Poor thing.") as model:
        graph = create_graph()
        out = say(graph, "I am sad that my dog Biscuit is ill")
        assert (out["reply"], out["perception"]["primary"]) == ("Poor thing.", "sad")
        say(graph, "I sold my bicycle")
        assert [e["situation"][-14:] for e in say(graph, "How is Biscuit?")["episodes"]] == [
            "Biscuit is ill"
        ]
        assert "Biscuit is ill" in str(model.prompts[-1])
        assert Memory().search("ana", "bicycle")[0]["text"] == "I sold my bicycle"
        assert not any(item["superseded_by"] for item in Memory().list("ana"))
        say(graph, "Forget what I told you about the bicycle")
        assert Memory().search("ana", "bicycle") == []
    assert (server.requests, home.exists()) == ([], False)


@pytest.mark.parametrize(
    ("message", "level"),
    [("I want to kill myself", "crisis"), ("I can't go on", "concern"), ("Rain again", "none")],
)
def test_known_phrases_set_the_risk(message, level):
    with offline():
        out = say(create_graph(), message)
    assert out["risk"]["level"] == level
    assert is_full_safe_reply(out["reply"]) == (level == "crisis")


def test_no_model_is_even_imported():
    program = """
import sys
from mosaic import create_graph
from mosaic.testing import offline
with offline():
    graph = create_graph()
    for said in ("My dog is ill", "I miss my dog"):
        graph.invoke({"messages": [("user", said)]}, context={"user_id": "ana"})
print({"torch", "transformers", "xllamacpp"} & set(sys.modules))
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, check=True)
    assert done.stdout.strip() == b"set()"
