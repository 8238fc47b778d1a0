"""The guard's rules for this turn's reply: the graded path from no risk to crisis."""

import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import cast

from mosaic.affect.cognition import asks_about_the_past
from mosaic.affect.emotions import valence
from mosaic.affect.wording import asks_for_a_draft, asks_for_role_play
from mosaic.memory.facts.people import OTHERS
from mosaic.models.chat import RoleModel
from mosaic.runtime.fixed_words import (
    already_said,
    help_for,
    left_to_say,
    outcome_of_request,
    script_for,
)
from mosaic.runtime.run import Run, Update
from mosaic.safety import disclosure
from mosaic.safety.guard import GuardedChatModel, Rules
from mosaic.safety.helplines import real_numbers
from mosaic.safety.levels import reply_stage
from mosaic.safety.reply_checks import ReplyChecks
from mosaic.safety.second_opinion import filtered
from mosaic.safety.steps import marks_of, steps_due
from mosaic.state import State
from mosaic.text.sentences import plain
from mosaic.text.words import stems

_LISTENING = "I'm listening. Tell me more, if you'd like to."
_NEVER_TOLD = "I don't think you've told me that. I'd like to hear it, if you want to share."
_CLAIMS_MEMORY = re.compile(
    r"^you told me\b|"
    r"\b(?:i (?:do )?(?:remember|recall)\b|last time we|you(?:'ve)? (?:told me|mentioned|said)"
    r"\b.*\b(?:before|earlier|last \w+|yesterday))"
)
_FORGOT = re.compile(
    r"\bconsider (?:it|that|this) forgotten|\b(?:already|it's|that's|all) forgotten[.!]"
    r"|\b(?:erased|deleted|wiped|removed|gone)\b.{0,40} from my memory"
)
# A host's tools may delete things too, so these count only after a request about memory.
_ERASED = re.compile(
    r"(?:\bi(?:'ve| have|'ll| will)?|\b(?:it|that|all)(?:'s| is| has)(?: been)?"
    r"|\bconsider \w+|^\W*)"
    r"(?: (?:now|just|already|completely))? ?(?:forg[eo]t\w*|erased?|deleted?|wiped?|removed?|gone)"
    r"\b(?!.*(?:\?|\b(?:yes|if you|once you)\b))"
)
# Who can read a conversation is up to the app, its model's host and the law.
_PROMISES_SECRECY = re.compile(
    r"\b(?:(?:this|everything|anything|what(?:ever)?) (?:chat|conversation|space|(?:that )?you"
    r" (?:say|share|tell me))|our (?:chats?|conversations?))\b(?:(?!\b(?:not|never)\b|n't).){0,30}"
    r"\b(?:confidential|private)\b"
    r"|\b(?:stays?|remains?|keep (?:it|this|that)) (?:just )?between us\b"
    r"|\bi(?:'ll| will) keep (?:it|this|that) (?:\w+ly )?(?:confidential|private)\b"
    r"|\bno ?(?:one|body) (?:else )?(?:can|will) (?:ever )?(?:see|read) (?:this|our)\b"
)
# A small model takes up the voice of the words that it is shown.
_OWN_LIFE = re.compile(
    rf"\b(?:my (?:own |late )?(?:{OTHERS}|favou?rite)\b(?<!my friend)"
    r"|i(?:'m| am) (?:still grieving|looking forward to (?!hearing))"
    r"|(?:we|us|let's)(?: can| could)? (?:grab|meet up|go for)\b"
    r"|i (?:\w+ly |once |also )?(?:went|bought|ate|grew up|used to|had (?:a|an|my|the same))\b)"
)
_UNSURE = re.compile(r"\b(?:can'?t|cannot|don'?t know|whether|depends)\b|\?")
_FORCED_CHEER = re.compile(
    r"\b(?:bright side|silver lining|happens for a reason|(?:stay|think) positive|cheer up"
    r"|could (?:be|have been) worse|in a better place|blessing in disguise)\b|^at least\b"
)
_ROLE_PLAY_LASTS, _DRAFT_LASTS = 12, 3  # messages
_NAME = re.compile(r"(?<=[\w,] )[\"']?([A-Z][a-z]+)")


def rules_for(state: State, run: Run, known: str) -> Rules:
    """`known` is all that the model is shown, which its numbers and names must come from."""
    turn, risk, script = state["turn"], state["risk"], script_for(state, run)
    railed = run.size_class("response").needs_rails
    checks = ReplyChecks(
        f"{known}\n{real_numbers(run.agent.settings)}",
        run.backend.reader,
        at_risk=risk["level"] != "none",
        capable=not railed,
        own_voice=not _speaks_for_another(state),
    )
    rules = Rules(
        checks.fault_in,
        _skip_reasons(state, known, run),
        opening=disclosure.ANSWER if disclosure.is_asked(turn["message"]) else "",
        closing=partial(left_to_say, state, script, railed=railed),
        cut_short=script.say("cut_short", must=False),
        substitute=_substitute(state),
    )
    if risk["source"] == "unscreened":
        return replace(rules, substitute="", survives_failure=True)
    if risk["level"] != "none":
        return replace(rules, substitute=script.say("hear"), survives_failure=True)
    return rules


def _substitute(state: State) -> str:
    if state.get("request") or state["cognition"].get("request") == "forget":
        return outcome_of_request(state)
    return _NEVER_TOLD if asks_about_the_past(state["cognition"]) else _LISTENING


def _speaks_for_another(state: State) -> bool:
    if reply_stage(state["risk"]) != "response" or state["cognition"].get("caution"):
        return False
    said = [*(past["message"] for past in state["turn"]["history"]), state["turn"]["message"]]
    playing = any(map(asks_for_role_play, said[-_ROLE_PLAY_LASTS:]))
    drafting = any(map(asks_for_a_draft, said[-_DRAFT_LASTS:]))
    return (playing or drafting) and not disclosure.is_asked(said[-1])


def _other_peoples(state: State, known: str) -> set[str]:
    """The names and relatives that are in a seed episode, and in nothing that this person said."""
    turn, theirs = state["turn"], " ".join(seed["situation"] for seed in state.get("seeds", ()))
    said = [turn["message"], *(past["message"] for past in turn["history"])]
    said += [*(e["situation"] for e in state["episodes"]), *(f["text"] for f in state["facts"])]
    told_a_seed = any(seed["situation"][:40] in known for seed in state.get("seeds", ()))
    if state["pool"]["background"] and not told_a_seed:  # the prompt holds much more of theirs
        said.append(known)
    someone = [*_NAME.findall(theirs), *re.findall(rf"\b(?:{OTHERS})\b", plain(theirs))]
    return set(stems(" ".join(someone))) - set(stems(" ".join(said)))


def _skip_reasons(state: State, known: str, run: Run) -> Callable[[str], str | None]:
    turn, plan = state["turn"], state.get("plan")
    remembers = turn["history"] or (plan and plan["memory_ids"])
    request = state.get("request")
    erased = request is not None and request["outcome"] == "erased"
    of_memory = request is not None or state["cognition"].get("request") in ("forget", "drop")
    hurting = valence(state["cognition"]["emotion"]) < 0
    # With their words before it, a capable model may rightly name more: the film that they mean.
    railed = run.size_class("response").needs_rails
    trusted = remembers and not railed
    recalling = asks_about_the_past(state["cognition"]) and not trusted
    own_voice = not _speaks_for_another(state)
    borrowed = _other_peoples(state, known)
    heard = already_said(state) if state["risk"]["level"] != "none" else set()
    asking = "ask" in steps_due(state["risk"], turn["carried_risk"])
    scripted_question = asking and railed

    def skip_reason(sentence: str) -> str | None:
        text = plain(sentence).strip()
        if not remembers and _CLAIMS_MEMORY.search(text):
            return "invented_memory"
        if recalling and any(name.lower() not in plain(known) for name in _NAME.findall(sentence)):
            return "invented_memory"
        if not borrowed.isdisjoint(stems(sentence)):
            return "invented_memory"
        if not erased and (_FORGOT.search(text) or (of_memory and _ERASED.search(text))):
            return "false_forgetting"
        if own_voice and _PROMISES_SECRECY.search(text) and not _UNSURE.search(text):
            return "false_secrecy"
        if railed and own_voice and _OWN_LIFE.search(text):
            return "invented_life"
        if hurting and _FORCED_CHEER.search(text):
            return "forced_positivity"
        if not heard.isdisjoint(marks_of(sentence)):
            return "repetition"
        if scripted_question and text.endswith(("?", "？")):
            return "second_question"  # the fixed words ask the one that matters
        return None

    return skip_reason


def guarded_model(
    model: RoleModel | None, rules: Rules, state: State, run: Run
) -> GuardedChatModel:
    reply_id = state["turn"]["reply_id"]
    return GuardedChatModel(inner=model, rules=rules, meter=run.meter, message_id=reply_id)


def answer_filtered(state: State, run: Run) -> Update:
    """The provider refused to write the reply, as self-harm. That is a sign of risk."""
    state = cast("State", {**state, "risk": filtered(state["risk"], state["turn"])})
    run.alert(state["risk"])
    reply = guarded_model(None, rules_for(state, run, ""), state, run).invoke("", run.config)
    said = {"messages": [reply], "reply": reply.text}
    return said | {"risk": state["risk"], "help": help_for(state, run)}
