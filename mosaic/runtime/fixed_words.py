"""Which fixed words, and which helplines, this turn's reply needs."""

from mosaic.runtime.run import Run
from mosaic.safety.levels import is_first_crisis, is_new
from mosaic.safety.screen import FLAGGED
from mosaic.safety.script import Script
from mosaic.safety.steps import marks_of, steps_due, steps_in
from mosaic.state import Help, State, answered_request
from mosaic.text.tokens import shorten

_OUTCOMES = {
    "erased": "Done. I've erased it for good.",
    "kept": "I haven't erased anything.",
    "not_found": "I can't find that, so I've erased nothing. Can you give me a name or a word?",
    "muted": "Understood. I won't bring it up again.",
}


def script_for(state: State, run: Run) -> Script:
    turn = state["turn"]
    return Script(
        state["risk"], turn["language"], run.context, run.agent.settings, already_said(state)
    )


def help_for(state: State, run: Run) -> list[Help]:
    needed = state["risk"]["level"] != "none" or state["risk"]["source"] == "unscreened"
    return script_for(state, run).helplines.listed if needed else []


def already_said(state: State) -> set[str]:
    """The marks of what the replies have said lately."""
    turn, carried = state["turn"], state["turn"]["carried_risk"]
    in_thread = (mark for past in turn["history"][-20:] for mark in marks_of(past["reply"]))
    return {*in_thread, *(carried.get("said", ()) if carried else ())}


def left_to_say(state: State, script: Script, said: str, *, railed: bool) -> str:
    """The fixed words for whatever is due that the model left out."""
    risk, carried = state["risk"], state["turn"]["carried_risk"]
    if risk["source"] == "unscreened":
        return script.say("unscreened")
    request = state.get("request")
    if request and request["outcome"] == "asked" and said:  # a yes must answer a real question
        return outcome_of_request(state) if request["everything"] or "?" not in said else ""
    caution = state["cognition"].get("caution")
    parts = [script.say(caution, must=caution == "delusion")] if caution and railed else []
    if risk["level"] == "none":
        return "".join(parts)
    unaided = (railed or not said) and not is_first_crisis(risk, carried)
    due, in_crisis = steps_due(risk, carried), risk["level"] == "crisis"
    shows_again = carried is not None and risk["score"] >= FLAGGED
    if unaided and is_new(risk) and (in_crisis or shows_again):  # nobody has weighed how much worse
        due = [*dict.fromkeys(("help", *due))]
    taken = steps_in(said)
    missing = [step for step in due if step not in taken]
    if unaided and carried:
        parts.append(script.answer_barrier(state["turn"]["message"]))
    parts += [script.say(step, must=step in ("help", "ask")) for step in missing]
    if not said and is_new(risk) and in_crisis:  # these are all that they get
        parts.append(script.say(*(s for s in ("trust", "means") if s not in due), must=False))
    if unaided and "ask" not in missing and "?" not in said and (in_crisis or not any(parts)):
        parts.append(script.say("stay", must=not said))
    return " ".join(filter(None, parts))


def says_the_outcome(state: State, run: Run) -> bool:
    """A small model cannot be trusted to say what was done about a request."""
    acted = answered_request(state) is not None
    return acted and run.size_class("response").needs_rails and not run.host


def outcome_of_request(state: State) -> str:
    """Also what is said in place of a claim to have forgotten something that is still there."""
    request = state.get("request")
    if request is None or request["outcome"] != "asked":
        return _OUTCOMES[request["outcome"] if request else "kept"]
    if request["everything"]:
        return "Shall I erase everything that you have told me, for good? Say yes to go ahead."
    count = len(request["memory_ids"])
    quotes = "; ".join(f'"{shorten(fact["text"], 24)}"' for fact in state["facts"])
    what = "that message" if count == 1 else f"those {count} messages"
    found = f"I found {quotes}. " if quotes else ""
    return f"{found}Shall I erase {what} for good? Say yes to go ahead."
