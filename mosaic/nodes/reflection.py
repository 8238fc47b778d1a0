"""An appraisal that could not change the reply's words does not hold up their writing.

A server makes it beside the reply. The embedded model gains nothing from doing two things at once,
so it makes it afterwards.
"""

from contextlib import suppress

from langchain_core.runnables.config import ContextThreadPoolExecutor

from mosaic.affect.emotions import QUALITIES
from mosaic.affect.perception import is_in_doubt
from mosaic.errors import ModelRejectedError, StoreError
from mosaic.nodes import cognition
from mosaic.nodes.remember import turn_record
from mosaic.nodes.response import respond
from mosaic.nodes.run import Run, Update, failure_of
from mosaic.services.journal import amend
from mosaic.state import State


class _WithdrawnError(Exception):
    """The reply that was being written must not go out."""


def appraise_in_time(state: State, run: Run) -> Update:
    """Work out why they feel it and what they need. The chat model's part may be put off."""
    if _comes_first(state, run):
        return cognition.appraise(state, run)
    return cognition.presumed(state) | {"reflects": cognition.worth_a_call(state, run)}


def respond_and_reflect(state: State, run: Run) -> Update:
    """Write the reply through the guard. None of it goes out before the last word on risk."""
    if not (state["reflects"] and cognition.screens(state, run)):
        return respond(state, run)
    aside = Run(run.agent, run.runtime, run.config, run.failures)
    with ContextThreadPoolExecutor(1) as pool:
        pending = pool.submit(lambda: _fill_in(state, aside) | aside.report("cognition"))

        def hold() -> None:
            if _objection(pending.result(), aside):
                raise _WithdrawnError

        written: Update = {}
        with suppress(_WithdrawnError):
            written = respond(state, run, hold)
        appraised = pending.result()
    own = run.report("response")
    trace = [appraised["trace"][0] if s["node"] == "cognition" else s for s in state["trace"]]
    return {
        **appraised,
        **(_objection(appraised, aside) or written),
        "trace": trace + own["trace"],
        "failures": appraised.get("failures", []) + own.get("failures", []),
        "reflects": False,
    }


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


def _objection(appraised: Update, aside: Run) -> Update | None:
    """What takes the reply's place: the safety path, which recalls nothing, or a wrong setting."""
    if isinstance(aside.meter.error, ModelRejectedError):
        return {"error": failure_of(aside.meter.error)}
    if "risk" in appraised and appraised["risk"]["level"] != "none":
        return {name: [] for name in ("episodes", "facts", "seeds", "perspectives")}
    return None
