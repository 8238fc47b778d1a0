"""C_t = f_C(u_t, S_t, h_<t)."""

import logging
from collections.abc import Sequence
from contextlib import suppress
from typing import get_args

from mosaic.affect.cognition import distinct, expand_keywords, presume
from mosaic.affect.wording import asks_what_we_remember
from mosaic.errors import ModelOutputError, SelfHarmFilterError, StoreError
from mosaic.memory import branches
from mosaic.memory.classifiers import request_in
from mosaic.memory.facts.standing import standing_facts
from mosaic.memory.history import recent
from mosaic.prompts.memories import Recollection
from mosaic.prompts.schemas import ReasonedUnderstanding, Understanding
from mosaic.prompts.small.rails import appraisal_choices
from mosaic.runtime.run import Run, Update
from mosaic.safety.levels import is_first_crisis, is_new, is_settled
from mosaic.safety.screen import caution_in
from mosaic.safety.second_opinion import Verdict, filtered, judged
from mosaic.state import (
    EMOTIONS,
    LEVELS,
    Caution,
    Cognition,
    RequestKind,
    Risk,
    RiskKind,
    State,
    Turn,
    turn_for_models,
)
from mosaic.text.tokens import shorten

# The call comes before every reply, so it is kept short even where there is room for more.
_THREAD_TOKENS, _FACT_TOKENS, _OPENING_TOKENS = 1000, 300, 100
_MOST_CUES = 3
_JUDGEMENT: dict[str, Sequence[str]] = {
    "risk": (*LEVELS, "denied"),
    "danger": ("none", *get_args(RiskKind)),
    "whose": ("none", "self", "other"),
    "caution": ("none", *get_args(Caution)),
    "request": ("none", *get_args(RequestKind)),
}


def appraise(state: State, run: Run) -> Update:
    """Work out why they feel it and what they need, and take the model's opinion of the risk."""
    turn, risk = state["turn"], state["risk"]
    facts = _facts(turn, run) if (calls := _is_worth_a_call(state, run)) else []
    answer = _ask_model(state, facts, run) if calls else None
    cognition = (
        _cognition_of(state, answer) if answer else presume(turn["message"], state["perception"])
    )
    if answer and answer.risk and _screens(state, run):
        verdict = Verdict(answer.risk, answer.danger, answer.whose, answer.evidence or "")
        risk = judged(risk, verdict, turn)
    elif isinstance(run.meter.error, SelfHarmFilterError):
        risk = filtered(risk, turn)
    elif calls and _screens(state, run):
        _report_unjudged(run)
    if caution := _caution(turn, answer, run):
        cognition["caution"] = caution
    if request := _request(turn["message"], answer, run):
        cognition["request"] = request
    appraised = {"turn": turn | {"appraised_with": [fact.id for fact in facts]}} if facts else {}
    return {"cognition": cognition, "risk": risk, **appraised}


def _report_unjudged(run: Run) -> None:
    meter = run.meter
    meter.error = meter.error or ModelOutputError(f"{meter.model} answered with no level of risk.")
    logging.getLogger("mosaic").warning("Only the local screen judged risk: %s", meter.error)


def _request(message: str, answer: Understanding | None, run: Run) -> RequestKind | None:
    if answer and "request" in answer.model_fields_set:
        return answer.request
    read = request_in(message, run.backend.reader)
    return read or ("question" if asks_what_we_remember(message) else None)


def _caution(turn: Turn, answer: Understanding | None, run: Run) -> Caution | None:
    if answer and "caution" in answer.model_fields_set:
        return answer.caution
    said = [*(past["message"] for past in turn["history"]), turn["message"]]
    return caution_in(said, run.backend.reader)


def _screens(state: State, run: Run) -> bool:
    return state["risk"]["source"] == "unscreened" or run.size_class("cognition").judges_risk


def _is_worth_a_call(state: State, run: Run) -> bool:
    turn, risk, method = state["turn"], state["risk"], run.method
    if not turn["message"] or (is_settled(risk) and is_first_crisis(risk, turn["carried_risk"])):
        return False
    if risk["source"] == "unscreened":
        return True
    if method.cognition in ("encoder", "off"):
        return False
    if method.chain_of_thought or method.perception == "off":
        return True
    if method.cognition == "auto" and not run.size_class("cognition").appraises:
        return False
    # With no feeling to appraise, only a model that can judge risk has anything to add.
    return state["perception"]["primary"] != "neutral" or _screens(state, run)


def _ask_model(state: State, facts: list[Recollection], run: Run) -> Understanding | None:
    turn, perception = turn_for_models(state), state["perception"]
    share, reasons = run.share("cognition"), run.method.chain_of_thought
    size = run.size_class("cognition")
    choices = _JUDGEMENT.copy()
    if not size.judges_risk:  # a field with no choices is not asked for
        choices = dict.fromkeys((*_JUDGEMENT, "evidence", "cues"), ())
        choices["risk"] = LEVELS if _screens(state, run) else ()
    if size.needs_rails and not reasons and run.method.perception != "off":
        choices |= appraisal_choices(turn["message"], perception)
    return run.ask(
        "cognition",
        "reasoned_cognition" if reasons else "cognition",
        ReasonedUnderstanding if reasons else Understanding,
        choices,
        screens=_screens(state, run),
        judges=size.judges_risk,
        flagged=state["risk"]["level"] if size.judges_risk and is_new(state["risk"]) else None,
        dangers=get_args(RiskKind),
        emotions=EMOTIONS,
        perception=perception,
        facts=facts,
        opening=shorten(turn["opening"], _OPENING_TOKENS),
        history=recent(turn["history"], min(_THREAD_TOKENS, share)),
        earlier=[shorten(past["message"], 40) for past in turn["history"][-3 if reasons else -1 :]],
        message=_message(turn, state["risk"], share),
    )


def _message(turn: Turn, risk: Risk, tokens: int) -> str:
    """The model cannot judge what is cut from a long message, so the evidence follows it."""
    shown, evidence = shorten(turn["message"], tokens), risk.get("evidence")
    if shown == turn["message"] or not evidence:
        return shown
    return f"{shorten(turn['message'], tokens // 2)}\n{shorten(evidence, tokens // 2)}"


def _facts(turn: Turn, run: Run) -> list[Recollection]:
    tokens = min(run.memory_tokens("cognition"), _FACT_TOKENS, run.share("cognition") // 2)
    if tokens and turn["has_memories"] and "semantic" in run.method.tiers:
        # The call may yet find risk, so it goes ahead whatever is wrong with the store.
        with suppress(StoreError), run.backend.store.open(str(run.person_of(turn))) as store:
            facts = standing_facts(store, branches.left_out(store, turn), tokens)
            return [Recollection.of(fact.as_fact(), run.now()) for fact in facts]
    return []


def _cognition_of(state: State, answer: Understanding) -> Cognition:
    keywords = expand_keywords(state["turn"]["message"], state["perception"], answer.need)
    if isinstance(answer, ReasonedUnderstanding):
        keywords = {
            "emotion": distinct(keywords["emotion"] + answer.emotion_keywords),
            "situation": distinct(keywords["situation"] + answer.situation_keywords),
            "coping": distinct(keywords["coping"] + answer.coping_keywords),
        }
    cognition: Cognition = {
        "emotion": answer.emotion,
        "appraisal": {
            "controllability": answer.control,
            "stability": answer.span,
            "locus": answer.cause,
        },
        "mental_state": {
            "beliefs": _listed(answer.believes),
            "desires": _listed(answer.wants),
            "intentions": _listed(answer.intends),
        },
        "need": answer.need,
        "keywords": keywords,
        "source": "model",
    }
    if cues := [shorten(cue, 20) for cue in answer.cues[:_MOST_CUES] if cue.strip()]:
        cognition["cues"] = cues
    return cognition


def _listed(phrase: str) -> list[str]:
    return [] if phrase.strip().lower() in ("", "none", "nothing", "unknown") else [phrase.strip()]
