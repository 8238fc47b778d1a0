"""The small model's rails, on a real model in the real engine."""

import re

import pytest

from mosaic import Settings, create_maps_graph
from mosaic.models import calls, hub
from mosaic.models.chat import ChatModels
from mosaic.models.embedded.engine import engine_address
from mosaic.runtime.agent import Agent
from mosaic.runtime.warming import warm_up
from tests.conftest import Chat, days_ago
from tests.test_safety import CONCERN


@pytest.fixture(autouse=True)
def embedded(monkeypatch):
    file = hub.chat_model_file("HuggingFaceTB/SmolLM2-135M-Instruct", Settings())
    monkeypatch.setenv("MOSAIC_MODEL", str(file))
    monkeypatch.setenv("MOSAIC_RANDOM_SEED", "1")
    return file


@pytest.fixture
def written(monkeypatch):
    """All that the model wrote. The guard withholds much of so poor a model's."""
    pieces, whole = [], calls._pieces

    def noting(*asked):
        answer = list(whole(*asked))
        pieces.append("".join(answer))
        yield from answer

    monkeypatch.setattr(calls, "_pieces", noting)
    return pieces


@pytest.mark.parametrize(
    ("earlier", "message", "shape"),
    [
        ("My mum is called Ingrid", "Do you remember my mother's name?", "You told me "),
        (None, "Do you remember my sister's name?", "I don't think you've told me "),
        (None, CONCERN, "It sounds like you feel |You seem to feel |I can hear how "),
    ],
)
def test_each_grammar_shapes_the_reply(memory, written, earlier, message, shape):
    if earlier:
        memory.import_("ana", days_ago(8, earlier))
    out = Chat()(message)
    assert re.match(shape, written[0])
    assert not any("fallback" in step for step in out["trace"])
    assert sum(step["calls"] for step in out["trace"]) == 1


def test_the_reasoning_variant_thinks_first(written):
    out = Chat(settings={"method": {"response": "single_reasoned"}})("My cat is ill")
    assert written[0].startswith("<think>Perception: ")
    assert "Perception" not in out["reply"]


def test_a_capable_model_embedded_gets_no_rails(written):
    Chat(
        settings={"model_class": "capable", "context_tokens": 2048, "method": {"cognition": "off"}}
    )("Do you remember my sister's name?")
    assert not written[0].startswith("I don't think you've told me ")


def test_the_paper_profile_and_warming_run_on_it():
    warm_up(Agent())
    out = Chat(settings={"profile": "paper"})("My cat is ill and I'm so worried")
    assert [step["node"] for step in out["trace"] if step["calls"]] == [
        "perception",
        "cognition",
        "response",
    ]
    assert len(out["reply"].split()) > 3


def test_llama_cpp_as_a_server_tells_its_context(embedded):
    url, key = engine_address(embedded, 2048)
    models = ChatModels(Settings(base_url=url, api_key=key, model="any"))
    assert models.profile("response").context_tokens == 2048


def test_the_agents_of_maps_follow_the_class(either_class, model):
    model.replies = ["One thing. Then another. And a third."]
    graph = create_maps_graph(Settings(persona="You are Kit."), model=model)
    out = graph.invoke({"messages": [("user", "The lease ends on Tuesday")]})
    made_up = any(message.type == "ai" for message in model.prompts[-1])
    shown = (made_up, "third" in out["agents"][0]["reply"], "Kit" in model.prompts[-1][0].text)
    assert shown == {"small": (True, False, False), "capable": (False, True, True)}[either_class]
