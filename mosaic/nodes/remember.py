"""Stores the turn, after the reply has gone out."""

from contextlib import suppress

from mosaic.errors import StoreError
from mosaic.memory.history import keep_off_the_record
from mosaic.memory.saving import save_turn
from mosaic.runtime.run import Run, Update, revive
from mosaic.state import State, turn_record


def remember(state: State, run: Run) -> Update:
    """Write the turn to memory. If there was no reply, the message is still kept."""
    turn, remembered = state["turn"], False
    with run.sparing_the_safe_reply(state["risk"]):
        if (person := run.person_of(turn)) and not turn["private"]:
            prompt = state.get("prompt", ())
            save_turn(person, turn, turn_record(state), prompt, run.method, run.backend)
            run.agent.when_idle.postpone(person, run.backend)
        elif person and not state["reply"] and not run.agent.observes_only:
            with suppress(StoreError), run.backend.store.open(person) as store:
                keep_off_the_record(store, turn["message"])
        remembered = True
    if failure := state.get("error"):
        raise revive(failure)
    return {"remembered": remembered}
