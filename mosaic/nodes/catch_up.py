"""Stores a turn whose run was cancelled, or lost its store, just after the reply."""

import logging

from mosaic.memory.saving import save_turn
from mosaic.runtime.run import Run, Update
from mosaic.state import State, turn_record


def catch_up(state: State, run: Run) -> Update:
    """Write such turns to memory, oldest first, or hold them for the next try."""
    waiting = [*state.get("unsaved", ())]
    if state["reply"] and not state.get("remembered"):
        waiting.append((state["turn"], turn_record(state)))
    for done, (turn, record) in enumerate(waiting):
        try:
            if (person := run.person_of(turn)) and not turn["private"]:
                save_turn(person, turn, record, (), run.method, run.backend)
        except Exception as error:  # the message that is waiting may be a crisis
            logging.getLogger("mosaic").error("A turn is not stored yet: %s", type(error).__name__)
            return {"unsaved": waiting[done:], "remembered": True}
    return {"unsaved": [], "remembered": True}
