"""Opens a turn: whose it is, what was said, and what carries over."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime

from langchain_core.messages import BaseMessage

from mosaic.errors import InputError, StoreError
from mosaic.memory import history, requests, thread_edits
from mosaic.memory.conversation import (
    MAX_MESSAGE_CHARACTERS,
    ChatTurn,
    is_private,
    new_reply_id,
    opening_of,
    person_key,
    split_turns,
    stale_openings,
)
from mosaic.memory.threads import SOMEONE_ELSES, claim_thread
from mosaic.runtime.run import Run, Update, failure_of
from mosaic.safety import carried, disclosure
from mosaic.state import CarriedRisk, Exchange, State, Turn, empty_pool
from mosaic.text.language import ENGLISH, language_of
from mosaic.text.words import is_small_talk, words

_FRESH: Update = {
    **{name: [] for name in ("episodes", "facts", "seeds", "perspectives", "help")},
    **dict.fromkeys(("plan", "failures", "error", "store_failure", "request")),
    "pool": empty_pool(),
    "reply": "",
    "remembered": False,
}


@dataclass
class _Known:
    """What the store adds to the thread. With no store, these defaults."""

    visible: list[ChatTurn]
    disclosed: datetime | None
    forgotten: list[BaseMessage] = field(default_factory=list)
    carried_risk: CarriedRisk | None = None
    has_memories: bool = False
    asked_to_confirm: bool = False
    erasures: int = 0

    def may_echo_first(self, earlier: list[ChatTurn]) -> bool:
        """Whether what looks like an opening may be our reply to something since forgotten.

        A client that trims its history sends such replies with no ids. Only in a history that is
        whole is the first turn found in the store.
        """
        whole = not earlier or any(past.time and past.id == earlier[0].id for past in self.visible)
        return bool(self.erasures) and not whole


def begin(state: State, run: Run) -> Update:
    """Find the new message and its history, and reset what belongs to a turn."""
    try:
        return _open_turn(state, run, person_key(run.user_id, run.thread_id))
    except InputError as error:
        last = state.get("turn")
        refused = thread_edits.without_refused(
            state["messages"], last["message_id"] if last else ""
        )
        return {"messages": refused, "error": failure_of(error)}
    except StoreError as error:  # someone at risk is still answered, without memory
        without_store = _open_turn(state, run, None)
        return without_store | {"owner": state.get("owner"), "store_failure": failure_of(error)}


def _open_turn(state: State, run: Run, person: str | None) -> Update:
    turns = _turns_in(state["messages"], state, run, person)
    _admit(state, run, person, turns)
    # A stored reply must not echo what was said off the record.
    earlier = [past for past in turns[:-1] if run.context.incognito or not is_private(past)]
    known = _look_up(person, earlier, turns[-1], state, run)
    if stale := stale_openings(state["messages"], known.erasures) if person else []:
        rest = [message for message in state["messages"] if message not in stale]
        opened = _open_turn(state | {"messages": rest}, run, person)
        return opened | {"messages": [*opened["messages"], *thread_edits.removal(stale)]}
    unsaid = [*known.forgotten, *_left_private(turns[-1], state, run)]
    if unsaid:  # left unanswered by a failure, and now not to be kept
        remaining = [message for message in state["messages"] if message not in unsaid]
        turns[-1] = _turns_in(remaining, state, run, person)[-1]
    turn, notice = _new_turn(turns, known, person, state, run), _is_notice_due(turns, known, run)
    if known.disclosed and not notice:
        turn["disclosed"] = known.disclosed.isoformat()
    edits = [
        *thread_edits.without_forgotten(earlier, known.visible),
        *thread_edits.removal(unsaid),
        *thread_edits.without_old(turns, run.agent.settings.thread_turns),
    ]
    return _FRESH | {
        "messages": [*{edit.id: edit for edit in edits}.values()],
        "turn": turn,
        "owner": person,
        "notice": disclosure.NOTICE if notice else None,
    }


def _turns_in(
    messages: Sequence[BaseMessage], state: State, run: Run, person: str | None
) -> list[ChatTurn]:
    last = state.get("turn")
    seen = last["message_id"] if last and run.agent.observes_only else None
    return split_turns(messages, person, run.thread_id, seen)


def _admit(state: State, run: Run, person: str | None, turns: list[ChatTurn]) -> None:
    if state.get("owner") not in (None, person_key(run.user_id, run.thread_id)):
        raise InputError(SOMEONE_ELSES)
    if not turns:
        raise InputError('There is no user message. Pass {"messages": [("user", "...")]}.')
    if len(turns[-1].message) > MAX_MESSAGE_CHARACTERS:
        raise InputError(f"A message can have at most {MAX_MESSAGE_CHARACTERS:,} characters.")
    if person and run.thread_id and not run.context.incognito:
        claim_thread(run.backend.store, run.thread_id, person)


def _look_up(
    person: str | None, earlier: list[ChatTurn], said: ChatTurn, state: State, run: Run
) -> _Known:
    last, private = state.get("turn"), run.context.incognito
    known = _Known(earlier, datetime.fromisoformat(last["disclosed"]) if last else run.now())
    if person and (not private or run.backend.store.exists()):
        with run.backend.store.open(person) as store:
            known.visible = history.dated(store, history.without_forgotten(store, earlier))
            known.forgotten = history.forgotten_in(store, said)
            known.erasures = store.person.erasures
            if not private:
                known.carried_risk, known.disclosed = store.person.standing, store.person.disclosed
                known.has_memories = bool(run.method.tiers) and store.has_memories()
                parent = earlier[-1].id if earlier else None
                asked_in = requests.awaits_a_yes(store, run.thread_id, parent, run.now())
                known.asked_to_confirm = asked_in is not None
    if private or not person:
        thread: list[Exchange] = [{"message": t.message, "reply": t.reply} for t in earlier]
        known.carried_risk = carried.from_history(
            thread, run.now(), run.thread_id, run.backend.reader
        )
    return known


def _left_private(said: ChatTurn, state: State, run: Run) -> list[BaseMessage]:
    """An incognito message that got no reply, now that incognito is off."""
    last = state.get("turn")
    if last and last["private"] and not run.context.incognito:
        return said.through(last["message_id"])
    return []


def _is_notice_due(turns: list[ChatTurn], known: _Known, run: Run) -> bool:
    due = disclosure.is_due(known.disclosed, run.now(), minor=run.context.minor)
    return len(turns) == 1 or due or disclosure.is_asked(turns[-1].message)


def _new_turn(
    turns: list[ChatTurn], known: _Known, person: str | None, state: State, run: Run
) -> Turn:
    *earlier, said = turns
    now, private = run.now().isoformat(), run.context.incognito
    return {
        "id": said.id,
        "person": person,
        "thread": run.thread_id,
        "parent": earlier[-1].id if earlier else None,
        "anchor": said.anchor,
        "replaces": bool(earlier) or _forks_a_thread(said, state.get("turn"), run),
        "message_id": said.message_id,
        "reply_id": new_reply_id(said.id, private=private),
        "time": now,
        "message": said.message,
        "language": _language(said, earlier),
        "history": history.fitting(known.visible, run.history_tokens),
        "opening": "" if known.may_echo_first(earlier) else opening_of(state["messages"]),
        "carried_risk": carried.as_of(run.now(), known.carried_risk),
        "erasures": known.erasures,
        "private": private,
        "has_memories": known.has_memories,
        "asked_to_confirm": known.asked_to_confirm,
        "has_seeds": "episodic" in run.method.tiers and bool(run.backend.seeds),
        "consults": run.method.perspectives and bool(words(said.message)),
        "disclosed": now,
    }


def _forks_a_thread(said: ChatTurn, last: Turn | None, run: Run) -> bool:
    """Whether a first message is another try at the thread's first.

    Under a reused id, or after the messages were cleared, it starts a new conversation instead,
    which must not discard the old one.
    """
    if last:
        return bool(said.through(last["message_id"]))
    return bool(run.config.get("metadata", {}).get("langgraph_step", 0) > 1)


def _language(said: ChatTurn, earlier: list[ChatTurn]) -> str:
    """A word or two, such as "sí", is in the language of the conversation."""
    if earlier and len(said.message.split()) < 3:
        before = language_of(earlier[-1].message)
        if before != ENGLISH and not is_small_talk(said.message):
            return language_of(f"{earlier[-1].message} {said.message}")
    return language_of(said.message)
