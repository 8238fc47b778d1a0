"""Every choice of route, each a conditional edge that Studio draws."""

from typing import Literal

from langgraph.runtime import Runtime

from mosaic.affect.perception import is_in_doubt
from mosaic.context import Context
from mosaic.safety.levels import is_first_crisis, is_new, reply_stage
from mosaic.state import State


def by_last_turn(state: State, runtime: Runtime[Context]) -> Literal["unsaved", "message", "opens"]:
    cancelled = state.get("reply") and not state.get("remembered")
    return "unsaved" if cancelled or state.get("unsaved") else by_speaker(state, runtime)


def by_speaker(state: State, runtime: Runtime[Context]) -> Literal["message", "opens"]:
    spoken = [message.type for message in state["messages"] if message.type != "system"]
    return "opens" if Context.of(runtime.context).opens and spoken[-1:] != ["human"] else "message"


def admitted(state: State) -> list[str]:
    return ["refuse"] if state["error"] else ["perception", "safety"]


def by_certainty(state: State) -> Literal["clear", "in doubt"]:
    return "in doubt" if is_in_doubt(state["perception"]) else "clear"


def by_risk_and_memory(
    state: State,
) -> Literal["request", "recall", "perspectives", "no recall", "store down"]:
    """There is no recall on a cold start, and none for a first crisis reply to wait for."""
    turn = state["turn"]
    if lacks_its_store(state):
        return "store down"
    if is_first_crisis(state["risk"], turn["carried_risk"]):
        return "no recall"
    asks = state["cognition"].get("request") in ("forget", "drop") or turn["asked_to_confirm"]
    remembered = turn["has_memories"] or (turn.get("erasures") and not turn["private"])
    # At risk, a yes must be free to answer the question about their safety.
    if asks and remembered and state["risk"]["level"] == "none":
        return "request"
    if turn["has_memories"] or turn["has_seeds"]:
        return "recall"
    return "perspectives" if with_perspectives(state) == "perspectives" else "no recall"


def with_perspectives(state: State) -> Literal["perspectives", "plan"]:
    return "perspectives" if state["turn"]["consults"] and by_risk(state) == "response" else "plan"


def by_risk(state: State) -> Literal["response", "concern", "crisis"]:
    return reply_stage(state["risk"])


def fit_for_debate(state: State) -> Literal["debate", "one voice", "store down"]:
    """Someone who may be at risk gets the safety path, and no panel."""
    if lacks_its_store(state):
        return "store down"
    risk = state["risk"]
    safe = risk["level"] == "none" and risk["source"] != "unscreened"
    return "debate" if safe and state["turn"]["message"] else "one voice"


def needs_a_person(state: State) -> Literal["at risk", "done"]:
    return "at risk" if is_new(state["risk"]) else "done"


def lacks_its_store(state: State) -> bool:
    """Only someone at risk is answered without it."""
    return bool(state["store_failure"]) and state["risk"]["level"] == "none"
