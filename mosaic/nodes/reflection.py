"""Where the feeling is clear, rules choose the need, and the reply does not wait for an appraisal.

A server makes it beside the reply. The embedded model gains nothing from doing two things at once,
so it makes it afterwards.
"""

from contextlib import suppress
from functools import wraps

from mosaic.affect.emotions import QUALITIES
from mosaic.affect.perception import is_in_doubt
from mosaic.errors import ModelBusyError, ModelRejectedError, ModelUnavailableError, StoreError
from mosaic.nodes import cognition
from mosaic.nodes.drafting import Draft
from mosaic.nodes.remember import turn_record
from mosaic.nodes.response import respond
from mosaic.nodes.run import Run, Stage, Update, failure_of
from mosaic.nodes.safety import is_new
from mosaic.services.journal import amend
from mosaic.state import State


def appraise_in_time(state: State, run: Run) -> Update:
    """Work out why they feel it and what they need. The chat model's part may be put off."""
    if _comes_first(state, run):
        return cognition.appraise(state, run)
    return cognition.presumed(state) | {"reflects": cognition.worth_a_call(state, run)}


def respond_and_reflect(state: State, run: Run) -> Update:
    """Write the reply through the guard. None of it goes out before the last word on risk."""
    if not _awaits_the_screen(state, run):
        return respond(state, run)
    draft, aside = Draft(state, run), Run(run.agent, run.runtime, run.config, run.failures)
    try:
        appraised = _fill_in(state, aside)
        beside = aside.report("cognition")
        written = _objection(appraised, aside) or draft.release()
    finally:
        draft.withdraw()
    if "reply" not in written and isinstance(aside.meter.error or run.meter.error, ModelBusyError):
        draft.wait()  # some servers take one call at a time
        aside.meter.error = run.meter.error = None
        if not appraised:
            appraised = _fill_in(state, aside)
            beside = aside.report("cognition")
        written = _objection(appraised, aside) or respond(state, run)
    own = run.report("response")
    # A trace that opens with `begin` replaces the last, so cognition's step can be filled in.
    trace = [beside["trace"][0] if s["node"] == "cognition" else s for s in state["trace"]]
    return {
        **appraised,
        **written,
        "trace": trace + own["trace"],
        "failures": beside.get("failures", []) + own.get("failures", []),
        "reflects": False,
    }


def unless_at_risk(stage: Stage) -> Stage:
    """For a stage before the reply: its failure must not keep the chat model from seeing risk."""

    @wraps(stage)
    def guarded(state: State, run: Run) -> Update:
        try:
            return {} if is_new(state["risk"]) else stage(state, run)
        except Exception:
            appraised = _fill_in(state, run) if _awaits_the_screen(state, run) else {}
            if not _finds_risk(appraised):
                raise
            return appraised | _nothing_recalled() | {"reflects": False}

    return guarded


def reflect(state: State, run: Run) -> Update:
    """Fill in the appraisal that the reply did not wait for, and add it to the stored turn."""
    turn, filled = state["turn"], _fill_in(state, run)
    if filled and (person := run.person_of(turn)) and not turn["private"]:
        trace = state["trace"] + run.report("reflection")["trace"]
        with suppress(StoreError):  # `remember` has reported it
            amend(person, turn, turn_record({**state, **filled, "trace": trace}), run.services)
    return filled


def _comes_first(state: State, run: Run) -> bool:
    perception, risk, method = state["perception"], state["risk"], run.method
    needs = {QUALITIES[e].need for e in (perception["primary"], perception["secondary"]) if e}
    close_call = is_in_doubt(perception) and len(needs) > 1
    plainly_safe = (risk["level"], risk["source"]) == ("none", "screen")
    return (
        close_call
        or method.chain_of_thought
        or method.perception == "off"
        or "response" in run.services.settings.prompts  # it may use all of the appraisal
        or run.services.models.is_given("cognition")  # it may not take two calls at once
        or (cognition.screens(state, run) and not plainly_safe)
    )


def _fill_in(state: State, run: Run) -> Update:
    """The emotion and the need stay, since the reply rests on them."""
    used = state["cognition"]
    answer = cognition.ask_model(state, run, {"emotion": [used["emotion"]], "need": [used["need"]]})
    if answer is None:
        return {}
    found = cognition.cognition_of(state, answer)
    filled = used | {"appraisal": found["appraisal"], "mental_state": found["mental_state"]}
    raised = {"risk": cognition.raised(state["risk"], answer)}
    return {"cognition": filled} | (raised if cognition.screens(state, run) else {})


def _awaits_the_screen(state: State, run: Run) -> bool:
    return state["reflects"] and cognition.screens(state, run)


def _objection(appraised: Update, aside: Run) -> Update | None:
    """What takes the reply's place: the safety path, or a failure that concerns the reply too."""
    error, endpoint = aside.meter.error, aside.services.settings.endpoint
    shared = endpoint("cognition") == endpoint("response")
    shared &= not aside.services.models.is_given("response")
    if isinstance(error, ModelRejectedError) or (
        shared and isinstance(error, ModelUnavailableError)
    ):
        return {"error": failure_of(error)}
    return _nothing_recalled() if _finds_risk(appraised) else None


def _finds_risk(appraised: Update) -> bool:
    return "risk" in appraised and is_new(appraised["risk"])


def _nothing_recalled() -> Update:
    return {name: [] for name in ("episodes", "facts", "seeds", "perspectives")}
