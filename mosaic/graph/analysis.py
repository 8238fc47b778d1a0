"""Perception and risk alone, by the stages that the graph runs."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, cast

from langchain_core.messages import HumanMessage
from langgraph.runtime import Runtime
from tqdm import tqdm
from typing_extensions import TypedDict

from mosaic.affect.classifier import Classifier
from mosaic.errors import ModelRejectedError
from mosaic.nodes.begin import begin
from mosaic.nodes.cognition import appraise
from mosaic.nodes.perception import perceive
from mosaic.nodes.refuse import refuse
from mosaic.nodes.safety import assess
from mosaic.runtime.agent import Agent
from mosaic.runtime.run import Run, Stage, Update
from mosaic.settings import Settings
from mosaic.state import Perception, Risk, State

_BATCH = 256


class Analysis(TypedDict):
    perception: Perception
    risk: Risk


def read_alone(message: str, agent: Agent, *stages: Stage) -> State:
    """The state after these stages, for a message with no person and no thread."""
    state: dict[str, Any] = {"messages": [HumanMessage(message)]}

    def apply(stage: Stage) -> None:
        run = Run(agent, Runtime(), {}, state.get("failures") or [])
        state.update(stage(cast("State", state), run) | run.report(stage.__name__))
        if isinstance(run.meter.error, ModelRejectedError):
            raise run.meter.error

    apply(begin)
    if state["error"]:
        apply(refuse)
    for stage in stages:
        apply(stage)
    return cast("State", state)


def analyzer(settings: Settings, *, judged: bool = False) -> Callable[[str], Analysis]:
    """Unless it is to be `judged` as in a turn, a model is asked only about what is unscreened."""
    agent = Agent(settings)

    def analyze(message: str) -> Analysis:
        state = read_alone(
            message, agent, perceive, assess, appraise if judged else _screen_by_model
        )
        return {"perception": state["perception"], "risk": state["risk"]}

    return analyze


def analyze_all(messages: Sequence[str], settings: Settings) -> Iterator[Analysis]:
    return map(analyzer(settings), read_ahead(messages, settings))


def read_ahead(messages: Sequence[str], settings: Settings) -> Iterator[str]:
    """The messages, once the encoders have read them in batches, which is quicker."""
    classifier = Classifier.of(settings)
    for position, message in enumerate(tqdm(messages, leave=False, disable=None, delay=2)):
        if position % _BATCH == 0:
            classifier.read_ahead(messages[position : position + _BATCH])
        yield message


def _screen_by_model(state: State, run: Run) -> Update:
    return appraise(state, run) if state["risk"]["source"] == "unscreened" else {}
