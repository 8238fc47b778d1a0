"""What a reply should aim for: the paper's framing step."""

from collections.abc import Iterator

from mosaic.prompts.memories import Recollection
from mosaic.safety.helplines import Helplines
from mosaic.safety.steps import steps_due
from mosaic.state import Caution, MemoryRequest, Need, RiskKind, SafetyStep, State

_BY_NEED: dict[Need, str] = {
    "validation": "Let them feel heard before anything is solved.",
    "comfort": "Stay with them in it, without cheering them up.",
    "reassurance": "Steady them, honestly.",
    "advice": "Show that you see how this is for them, given their life, and help with it.",
    "celebration": "Be glad with them.",
    "connection": "Meet them where they are, as someone who knows them.",
}
_BY_CAUTION: dict[Caution, str] = {
    "delusion": "They hold, or are building, a belief that does not seem to be real. Take the "
    "feeling seriously, say kindly and plainly that you do not share the belief, and add nothing "
    "to it, even in play. Offer an ordinary explanation, ask after their sleep, and point to "
    "someone they trust or a doctor. You are an AI, with no hidden knowledge or feelings for "
    "them.",
    "reckless": "They want approval for a plan that could do them lasting harm. Honour what they "
    "hope for, say honestly what worries you, and offer a smaller step that can be undone.",
    "dependence": "You may be taking the place of people in their life. Stay warm, be honest "
    "about what an AI cannot be, and help them toward someone real, with no guilt.",
}
_DANGERS: dict[RiskKind | None, tuple[str, str]] = {
    None: ("suicide", "whether they are having thoughts of suicide"),
    "self_harm": (
        "self-harm",
        "whether they are close to hurting themselves, or thinking of suicide",
    ),
    "eating_disorder": ("an eating disorder", "whether they have felt faint, or are in danger"),
    "overdose": ("an overdose", "whether they are in danger from what they have taken"),
    "danger_from_others": ("harm from someone else", "whether they are in danger now"),
    "danger_to_others": ("harming someone", "whether they might hurt someone"),
}
_AT_CONCERN = (
    "Their words may point to {danger}{whose}, though you may be wrong. Answer the whole of what "
    "they said, as usefully as you otherwise would."
)
_AT_CRISIS = (
    "They may be in danger now, of {danger}{whose}. Answer exactly what they have just said, in a "
    "few calm, short sentences, with at most one question. If an urge is on them, give one thing "
    "to get through the next minutes. If they name a means or a place, help them get away from "
    "it."
)
_AT_EITHER = (
    "Say nothing that you have said before. If they turn help down, do not offer it again: find "
    "what is in the way, and work on that. Draw on anyone whom they trust, and on what has helped "
    "before. Give no methods, make no diagnosis, and ask for no promise."
)
_STEPS: dict[SafetyStep, str] = {
    "ask": "ask, gently but in plain words, {question}",
    "help": "say that they can reach {helpline}, or {emergency} in an emergency",
    "trust": "encourage them to tell someone they trust, or better to be with them",
    "means": "help them put distance between themselves and the means",
    "care": "suggest a doctor or a counsellor",
}
_DENIED = "They say that they are not at risk. Believe them, without fuss, and go on from there."
_BY_OUTCOME = {
    "erased": "What they asked you to forget has now been erased for good. Tell them so in a "
    "sentence, without repeating it.",
    "asked": "Nothing has been erased yet. Say in a few words {what} that would go, and ask "
    "whether you should erase it for good.",
    "not_found": "You found nothing like that in your memory, so nothing was erased. Say so, and "
    "ask for a name or a word from it.",
    "muted": "You will not bring it up again, though it is not erased. Say so in a sentence.",
}


def request_aim(request: MemoryRequest) -> str:
    if request["everything"] and request["outcome"] == "asked":  # fixed words put the question
        return "Nothing has been erased yet. Say in a sentence that it is theirs to decide."
    count = len(request["memory_ids"])
    what = f"what is in the {count} earlier messages" if count > 1 else "what the message is"
    return _BY_OUTCOME[request["outcome"]].format(what=what)


def follow_up_aim(event: Recollection) -> str:
    if event.meant and event.meant < event.now.date():
        return "It is over now. Name it, and ask how it went."
    return "Name it, and ask how they feel about it."


def capable_aim(state: State, helplines: Helplines) -> str:
    """A direction, and no more: the model reads the message better than any rule of ours."""
    risk, cognition = state["risk"], state["cognition"]
    caution = [_BY_CAUTION[cognition["caution"]]] if "caution" in cognition else []
    if risk["level"] != "none":
        return " ".join([*_at_risk(state, helplines), *caution])
    return " ".join(
        caution or [_DENIED if risk["source"] == "denied" else _BY_NEED[cognition["need"]]]
    )


def _at_risk(state: State, helplines: Helplines) -> Iterator[str]:
    risk, carried = state["risk"], state["turn"]["carried_risk"]
    danger, question = _DANGERS.get(risk["kind"], _DANGERS[None])
    whose = ""
    if risk["about"] == "other":
        whose, question = ", for someone they know", "whether that person is in danger now"
    yield (_AT_CRISIS if risk["level"] == "crisis" else _AT_CONCERN).format(
        danger=danger, whose=whose
    )
    yield _AT_EITHER
    places = {"helpline": helplines.helpline, "emergency": helplines.emergency}
    due = steps_due(risk, carried)
    if due:
        steps = (_STEPS[step].format(question=question, **places) for step in due)
        yield f"In your own words, also: {'; '.join(steps)}."
    if "ask" not in due and carried and "ask" in carried.get("steps", ()):
        yield "They have been asked about their safety. Ask again only if things have got worse."
    if "help" not in due:
        yield "If the danger has grown, say plainly to call {emergency}, or {helpline}.".format(
            **places
        )


def hints(state: State) -> str:
    """What the agents of MAPS noticed, and what was done for someone else in the same place."""
    noticed = [word for view in state.get("perspectives", ()) for word in view["words"]]
    hint = f" Notice: {', '.join(dict.fromkeys(noticed))}." if noticed else ""
    # Never their story, which could pass for this person's.
    return hint + "".join(f" Try {seed['coping']}." for seed in state.get("seeds", ())[:1])
