"""The embedded model is slow, so an appraisal that could not change the reply comes after it."""

from contextlib import suppress

from mosaic.affect.emotions import QUALITIES
from mosaic.affect.perception import is_in_doubt
from mosaic.errors import StoreError
from mosaic.nodes import cognition
from mosaic.nodes.remember import turn_record
from mosaic.nodes.run import Run, Update
from mosaic.services.journal import amend
from mosaic.state import State


def appraise_in_time(state: State, run: Run) -> Update:
    """Work out why they feel it and what they need. The chat model's part may wait for later."""
    perception, method = state["perception"], run.method
    needs = {QUALITIES[e].need for e in (perception["primary"], perception["secondary"]) if e}
    decides = method.chain_of_thought or method.perception == "off"
    if decides or cognition.screens(state, run) or (is_in_doubt(perception) and len(needs) > 1):
        return cognition.appraise(state, run)
    return cognition.presumed(state) | {"reflects": cognition.worth_a_call(state, run)}


def reflect(state: State, run: Run) -> Update:
    """Fill in the appraisal that the reply did not wait for. What it was based on stays."""
    turn, used = state["turn"], state["cognition"]
    answer = cognition.ask_model(state, run, {"emotion": [used["emotion"]], "need": [used["need"]]})
    if answer is None:
        return {}
    found = cognition.cognition_of(state, answer)
    filled = used | {"appraisal": found["appraisal"], "mental_state": found["mental_state"]}
    trace = state["trace"] + run.report("reflection")["trace"]
    record = turn_record({**state, "cognition": filled, "trace": trace})
    if (person := run.person_of(turn)) and not turn["private"]:
        with suppress(StoreError):  # `remember` has reported it
            amend(person, turn, record, run.services)
    return {"cognition": filled}
