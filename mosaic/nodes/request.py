"""Carries out a request to forget something, or to stop bringing it up."""

from datetime import datetime

from mosaic.affect.cognition import without_retelling
from mosaic.memory import requests
from mosaic.memory.store.person import PersonStore
from mosaic.runtime.run import Run, Update
from mosaic.state import MemoryRequest, State

_SHOWN = 3


def carry_out(state: State, run: Run) -> Update:
    """Erase, mute or ask first, before the reply, so that it can say what was really done."""
    turn = state["turn"]
    with run.backend.store.open(str(run.person_of(turn))) as store:
        request = _outcome(store, state, run)
        asked = request["memory_ids"][:_SHOWN] if request and request["outcome"] == "asked" else []
        shown = [entry.as_fact() for entry in store.with_ids(asked) if not entry.sensitive]
        erasures = store.person.erasures
    if request and request["outcome"] == "erased":  # the thread still holds it
        turn = turn | {"history": [], "opening": "", "erasures": erasures}
        cognition = without_retelling(state["cognition"])
        return {"request": request, "turn": turn, "cognition": cognition}
    return {"request": request, "facts": shown}


def _outcome(store: PersonStore, state: State, run: Run) -> MemoryRequest | None:
    turn, kind = state["turn"], state["cognition"].get("request")
    now = datetime.fromisoformat(turn["time"])
    asked_in = requests.awaits_a_yes(store, turn["thread"], turn["parent"], now)
    answered = requests.answer(store, asked_in, turn["message"]) if asked_in else None
    if answered and answered["outcome"] == "erased":
        return answered
    store.session.commit()  # a search may follow, and the write lock must not wait for it
    if kind == "forget":
        return requests.forget(store, turn, run.backend)
    return requests.drop(store, turn, run.backend) if kind == "drop" else answered
