"""Every choice of route, each a conditional edge that Studio draws."""

from typing import Literal

from mosaic.affect.perception import is_in_doubt
from mosaic.nodes.safety import is_new
from mosaic.state import State


def admitted(state: State) -> list[str]:
    return ["refuse"] if state["error"] else ["perception", "safety"]


def by_certainty(state: State) -> Literal["clear", "in doubt"]:
    return "in doubt" if is_in_doubt(state["perception"]) else "clear"


def by_risk_and_memory(state: State) -> str:
    if state["risk"]["level"] == "crisis":
        return "crisis"
    if is_new(state["risk"]):
        return "concern"
    turn = state["turn"]
    if turn["has_memories"] or turn["has_seeds"]:
        return "recall"
    return "perspectives" if turn["consults"] else "cold start"


def with_perspectives(state: State) -> Literal["perspectives", "reply"]:
    return "perspectives" if state["turn"]["consults"] else "reply"


def by_late_risk(state: State) -> str:
    """The chat model, appraising beside the reply, may have seen what the screen did not."""
    return state["risk"]["level"] if is_new(state["risk"]) and not state["reply"] else "said"


def fit_for_debate(state: State) -> Literal["debate", "one voice"]:
    """Someone who may be at risk gets the safety path, and no panel."""
    risk = state["risk"]
    safe = risk["level"] == "none" and risk["source"] != "unscreened"
    return "debate" if safe and state["turn"]["message"] else "one voice"


def after_the_reply(state: State) -> Literal["reflect", "done"]:
    return "reflect" if state["reflects"] else "done"


def needs_a_person(state: State) -> Literal["at risk", "reflect", "done"]:
    return "at risk" if is_new(state["risk"]) else after_the_reply(state)
