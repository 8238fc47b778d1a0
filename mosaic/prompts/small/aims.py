"""A small model follows one or two short instructions, so rules choose them for it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

from mosaic.affect.cognition import asks_about_the_past
from mosaic.affect.emotions import valence
from mosaic.affect.wording import is_question
from mosaic.prompts.aims import follow_up_aim, hints
from mosaic.prompts.attachments import Attachments
from mosaic.prompts.memories import Recollection
from mosaic.safety.levels import reply_stage
from mosaic.state import Need, State
from mosaic.text.words import is_small_talk

_STANCES: dict[Need, str] = {
    "validation": "Acknowledge the feeling without fixing it.",
    "comfort": "Offer comfort. Do not cheer them up.",
    "reassurance": "Be steady and calm.",
    "advice": "Give one practical suggestion.",
    "celebration": "Celebrate with them.",
    "connection": "Be curious about it.",
}
_HIGH, _MILD, _LOW = 3.8, 2.6, 1.8


@dataclass(frozen=True)
class Brief:
    memories: Sequence[Recollection]
    kind: Literal["risk", "recall", "follow up", "empty", "small talk", "question", "feeling"]


def brief(state: State, told: Sequence[Recollection], due: Sequence[Recollection]) -> Brief:
    message = state["turn"]["message"]
    kinds = {
        "risk": _needs_care(state),
        "recall": asks_about_the_past(state["cognition"]),
        "follow up": bool(due),
        "empty": not message,
        "small talk": is_small_talk(message),
        "question": is_question(message) or state["cognition"]["need"] == "advice",
        "feeling": True,
    }
    kind: Any = next(kind for kind, holds in kinds.items() if holds)
    return Brief(due if kind == "follow up" else told, kind)


def _needs_care(state: State) -> bool:
    """While a concern is only carried over, a question still gets its answer."""
    if reply_stage(state["risk"]) != "response" or "caution" in state["cognition"]:
        return True
    return state["risk"]["level"] != "none" and not is_question(state["turn"]["message"])


def small_aim(state: State, brief: Brief) -> str:
    attached = Attachments.of_newest(state["messages"])
    match brief.kind:
        case "risk" if state["risk"]["level"] == "none":
            return "Say how they seem to feel. Do not agree with them, and do not praise them."
        case "risk":
            return "They are struggling. Show gently that you heard them. Give no advice."
        case _ if attached.is_asked_about(state["turn"]["message"]):
            return "Answer briefly, from the document. Call its author the writer."
        case "recall" if brief.memories and state["cognition"].get("request") == "about":
            return "Tell them each of these things that you know about them."
        case "recall" if brief.memories:
            return "Answer their question from what they told you."
        case "recall":
            return "If they have not told you this, say that you don't know."
        case "follow up":
            return f"Greet them. {follow_up_aim(brief.memories[0])}"
        case "empty" if attached.unread:
            return "Ask them to tell you about what they sent."
        case "empty":
            return "They sent nothing. Invite them to talk when they are ready."
        case "small talk":
            return "Reply in one short, friendly sentence."
    if brief.memories:  # given a stance, it ignores them and cheers on anything
        return hints(state).strip()
    return _stance(state, brief) + hints(state)


def _stance(state: State, brief: Brief) -> str:
    perception, need = state["perception"], state["cognition"]["need"]
    feeling = valence(state["cognition"]["emotion"])
    if brief.kind == "question" and (
        perception["intensity"] < _MILD or feeling >= 0 or need == "advice"
    ):
        return "Give the answer straight away, briefly and practically."
    if perception["trajectory"] == "ambivalence":
        return "Acknowledge both sides of how they feel."
    if feeling < 0 and perception["intensity"] >= _HIGH:
        return f"{_STANCES[need]} Take it very seriously."
    return _STANCES[need] + (
        " Keep it light." if feeling and perception["intensity"] <= _LOW else ""
    )
