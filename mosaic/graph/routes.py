"""Every choice of route, each a conditional edge that Studio draws."""

from typing import Literal

from mosaic.affect.perception import is_in_doubt
from mosaic.nodes.safety import is_new
from mosaic.state import State


def admitted(state: State) -> list[str]:
    return ["refuse"] if state["error"] else ["perception", "safety"]


def by_certainty(state: State) -> Literal["clear", "in doubt"]:
    return "in doubt" if is_in_doubt(state["perception"]) else "clear"


def by_risk_and_memory(state: State) -> Literal["crisis", "concern", "recall", "cold start"]:
    if state["risk"]["level"] == "crisis":
        return "crisis"
    if is_new(state["risk"]):
        return "concern"
    turn = state["turn"]
    return "recall" if turn["has_memories"] or turn["has_seeds"] else "cold start"


def needs_a_person(state: State) -> Literal["at risk", "done"]:
    return "at risk" if is_new(state["risk"]) else "done"
