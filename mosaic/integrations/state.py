"""Our turn's state, as it is kept in the state of a host agent."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any, NotRequired, cast

from langchain.agents.middleware import AgentState
from langchain.agents.middleware.types import OmitFromInput, PrivateStateAttr
from langchain_core.messages import BaseMessage, RemoveMessage
from langgraph.channels import UntrackedValue

from mosaic.integrations.ownership import Owned
from mosaic.runtime.run import Update
from mosaic.state import (
    Cognition,
    Episode,
    Fact,
    Help,
    Perception,
    Plan,
    PromptMessage,
    Risk,
    State,
    Step,
    empty_pool,
)


class MosaicState(AgentState[Any]):
    """What the middleware leaves in the agent's state."""

    perception: NotRequired[Annotated[Perception, OmitFromInput]]
    cognition: NotRequired[Annotated[Cognition, OmitFromInput]]
    episodes: NotRequired[Annotated[list[Episode], OmitFromInput]]
    facts: NotRequired[Annotated[list[Fact], OmitFromInput]]
    plan: NotRequired[Annotated[Plan | None, OmitFromInput]]
    risk: NotRequired[Annotated[Risk, OmitFromInput]]
    help: NotRequired[Annotated[list[Help], OmitFromInput]]
    notice: NotRequired[Annotated[str | None, OmitFromInput]]
    trace: NotRequired[Annotated[list[Step], OmitFromInput]]
    mosaic: NotRequired[Annotated[dict[str, Any], Owned, PrivateStateAttr]]
    mosaic_prompt: NotRequired[Annotated[list[PromptMessage], UntrackedValue, PrivateStateAttr]]
    mosaic_scratch: NotRequired[Annotated[dict[str, Any], UntrackedValue, PrivateStateAttr]]
    """Changed in place, so that it outlasts a model call that fails and is tried again."""


_PUBLIC = (
    *("perception", "cognition", "episodes", "facts", "plan"),
    *("risk", "help", "notice", "trace"),
)
_PRIVATE = (
    *("turn", "seeds", "perspectives", "pool", "request", "minds", "owner"),
    *("failures", "error", "store_failure"),
    "unread",  # until the turn is understood: what it carries over from the one before
    "off_record",  # whether the thread has had an incognito turn
)


def as_ours(state: Mapping[str, Any]) -> State:
    # A run that an earlier version paused for approval has a checkpoint without these keys.
    known = {**dict.fromkeys(_PRIVATE), **state["mosaic"]}
    known["pool"] = empty_pool() | (known["pool"] or {})
    if turn := known["turn"]:
        known["turn"] = {"opening": "", "carried_risk": turn.get("standing"), **turn}
    return cast("State", {**state, **known, "reply": "", "prompt": state.get("mosaic_prompt", [])})


def as_theirs(known: Mapping[str, Any]) -> Update:
    public = {key: known[key] for key in _PUBLIC if key in known}
    return public | {"mosaic": {key: known.get(key) for key in _PRIVATE}}


def changes(before: Sequence[BaseMessage], after: Sequence[BaseMessage]) -> list[BaseMessage]:
    """As an update for the thread's reducer."""
    left = {message.id: message for message in after}
    return [left.get(m.id) or RemoveMessage(str(m.id)) for m in before if left.get(m.id) != m]
