"""Opens a turn: whose it is, what was said, and what carries over."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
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
from mosaic.memory.placing import Conversation, Place
from mosaic.memory.sources import UNNAMED, mark_of
from mosaic.memory.store.person import PersonStore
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
    """The thread, and what the store adds to it. With no store, these defaults."""

    turns: list[ChatTurn]
    earlier: list[ChatTurn]
    """Those before the new one that this turn may follow."""
    visible: list[ChatTurn]
    """The same, after any forgetting."""
    parent: str | None
    place: Place
    disclosed: datetime | None
    carried_risk: CarriedRisk | None = None
    has_memories: bool = False
    asked_to_confirm: bool = False
    erasures: int = 0

    @property
    def may_echo_first(self) -> bool:
        """Whether what looks like an opening may be our reply to something since forgotten.

        A client that trims its history sends such replies with no ids. Only in a history that is
        whole does the first turn have the id that its place gives it.
        """
        first = self.earlier[0].id if self.earlier else None
        whole = not first or any(past.time and past.id == first for past in self.visible)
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
    admit(state, run, person)
    messages, unsaid = state["messages"], _left_private(state, run)
    known = _look_up(
        [m for m in messages if m not in unsaid] if unsaid else messages, person, state, run
    )
    if stale := stale_openings(messages, known.erasures) if person else []:
        rest = [message for message in messages if message not in stale]
        opened = _open_turn(state | {"messages": rest}, run, person)
        return opened | {"messages": [*opened["messages"], *thread_edits.removal(stale)]}
    turn, notice = _new_turn(known, person, state, run), _is_notice_due(known, run)
    if known.disclosed and not notice:
        turn["disclosed"] = known.disclosed.isoformat()
    edits = [
        *thread_edits.without_forgotten(known.earlier, known.visible),
        *thread_edits.removal(unsaid),
        *thread_edits.without_old(known.turns, run.agent.settings.thread_turns),
    ]
    return _FRESH | {
        "messages": [*{edit.id: edit for edit in edits}.values()],
        "turn": turn,
        "owner": person,
        "notice": disclosure.NOTICE if notice else None,
    }


def admit(state: State, run: Run, person: str | None) -> None:
    """A thread is one person's."""
    if state.get("owner") not in (None, person_key(run.user_id, run.thread_id)):
        raise InputError(SOMEONE_ELSES)
    if person and run.thread_id and not run.context.incognito:
        claim_thread(run.backend.store, run.thread_id, person)


def _look_up(messages: Sequence[BaseMessage], person: str | None, state: State, run: Run) -> _Known:
    private, store = run.context.incognito, run.backend.store
    _require_a_message(messages)
    if person and (not private or store.exists()):
        with store.open(person) as opened:
            known = _in_the_record(messages, opened, state, run)
    else:
        known = _in_the_thread(messages, person, state, run)
    if private or not person:
        thread: list[Exchange] = [{"message": t.message, "reply": t.reply} for t in known.earlier]
        known.carried_risk = carried.from_history(
            history.within_limits(thread), run.now(), run.thread_id, run.backend.reader
        )
    return known


def _require_a_message(messages: Sequence[BaseMessage]) -> None:
    if not any(message.type == "human" for message in messages):
        raise InputError('There is no user message. Pass {"messages": [("user", "...")]}.')


def _in_the_thread(
    messages: Sequence[BaseMessage],
    person: str | None,
    state: State,
    run: Run,
    stands_alone: Callable[[ChatTurn, str], bool] = lambda *_: False,
) -> _Known:
    last = state.get("turn")
    seen = last["message_id"] if last and run.agent.observes_only else None
    turns = split_turns(
        messages,
        person,
        run.thread_id,
        lambda t, text: (seen or "") == t.message_id or stands_alone(t, text),
    )
    said = turns[-1]
    if len(said.message) > MAX_MESSAGE_CHARACTERS:
        raise InputError(f"A message can have at most {MAX_MESSAGE_CHARACTERS:,} characters.")
    # A stored reply must not echo what was said off the record.
    earlier = [past for past in turns[:-1] if run.context.incognito or not is_private(past)]
    disclosed = datetime.fromisoformat(last["disclosed"]) if last else run.now()
    parent = earlier[-1].id if earlier else None
    return _Known(turns, earlier, earlier, parent, Place(said.id, said.id), disclosed)


def _in_the_record(
    messages: Sequence[BaseMessage], store: PersonStore, state: State, run: Run
) -> _Known:
    talk = Conversation(store, run.thread_id, run.now())
    known = _in_the_thread(messages, store.person.id, state, run, talk.stands_alone)
    earlier, said = talk.recognised(known.earlier), known.turns[-1]
    known.visible = history.without_forgotten(store, earlier)
    earlier = earlier or talk.trimmed_off(opening_of(messages))
    known.parent = earlier[-1].id if earlier else None
    known.erasures = store.person.erasures
    if not run.context.incognito:
        known.place = talk.place(said, earlier, forks=_forks(known.parent, state, run))
        known.carried_risk, known.disclosed = store.person.standing, store.person.disclosed
        known.has_memories = bool(run.method.tiers) and store.has_memories()
        asked_in = requests.awaits_a_yes(store, run.thread_id, known.parent, run.now())
        known.asked_to_confirm = asked_in is not None
    return known


def _left_private(state: State, run: Run) -> list[BaseMessage]:
    """An incognito message that got no reply, now that incognito is off."""
    last = state.get("turn")
    if last and last["private"] and not run.context.incognito:
        turns = split_turns(state["messages"], None, None)
        return turns[-1].through(last["message_id"]) if turns else []
    return []


def _is_notice_due(known: _Known, run: Run) -> bool:
    turns = known.turns
    due = disclosure.is_due(known.disclosed, run.now(), minor=run.context.minor)
    return len(turns) == 1 or due or disclosure.is_asked(turns[-1].message)


def _new_turn(known: _Known, person: str | None, state: State, run: Run) -> Turn:
    *earlier, said = known.turns
    shown = history.fitting(known.visible, run.history_tokens)
    opening = "" if known.may_echo_first else opening_of(state["messages"])
    # A host sends all of the thread. An opening may speak of anything.
    seen = known.visible[0 if run.agent.host_writes else len(known.visible) - len(shown) :]
    now, private = run.now().isoformat(), run.context.incognito
    return {
        "id": known.place.id,
        "person": person,
        "thread": run.thread_id,
        "parent": known.parent,
        "anchor": known.place.anchor,
        "replaces": known.place.replaces,
        "message_id": said.message_id,
        "reply_id": new_reply_id(known.place.id, private=private),
        "time": now,
        "message": known.place.corrected or said.message,
        "language": _language(said, earlier),
        "history": shown,
        "seen": [mark_of(past.message) for past in seen] + [UNNAMED] * bool(opening),
        "opening": opening,
        "carried_risk": carried.as_of(run.now(), known.carried_risk),
        "erasures": known.erasures,
        "private": private,
        "has_memories": known.has_memories,
        "asked_to_confirm": known.asked_to_confirm,
        "has_seeds": "episodic" in run.method.tiers and bool(run.backend.seeds),
        "consults": run.method.perspectives and bool(words(said.message)),
        "disclosed": now,
    }


def _forks(parent: str | None, state: State, run: Run) -> bool:
    """Whether the thread's checkpoint ends just before this message.

    Any turn that is stored after that point is then on a branch that the run has left. A reused
    thread id, or messages that were cleared, start a new conversation instead.
    """
    if last := state.get("turn"):
        return last["id"] == parent
    return parent is None and run.config.get("metadata", {}).get("langgraph_step", 0) > 1


def _language(said: ChatTurn, earlier: list[ChatTurn]) -> str:
    """A word or two, such as "sí", is in the language of the conversation."""
    if earlier and len(said.message.split()) < 3:
        before = language_of(earlier[-1].message)
        if before != ENGLISH and not is_small_talk(said.message):
            return language_of(f"{earlier[-1].message} {said.message}")
    return language_of(said.message)
