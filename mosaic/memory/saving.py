"""Writes a finished turn to the record, in one transaction."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from sqlalchemy import delete, select

from mosaic.affect.cognition import without_retelling
from mosaic.affect.perception import change_between, outcome_of
from mosaic.memory import branches, learning, sources
from mosaic.memory.backend import Backend
from mosaic.memory.conversation import text_key
from mosaic.memory.entries import episodes_of, feeling_of, harmless_rest_of
from mosaic.memory.facts import follow_ups
from mosaic.memory.facts.by_reader import read_facts
from mosaic.memory.reading import reading_of
from mosaic.memory.sensitive import release_doubt
from mosaic.memory.store.person import PersonStore
from mosaic.memory.store.records import Referral, StoredPrompt, StoredTurn, Tombstone, offset_of
from mosaic.memory.traces import FORGOTTEN
from mosaic.safety import carried
from mosaic.safety.levels import is_new
from mosaic.settings import Method
from mosaic.state import PromptMessage, Turn, TurnRecord

# After this long, what a person says no longer shows how the last reply went.
_SAME_VISIT = timedelta(hours=6)


def save_turn(
    person: str,
    turn: Turn,
    record: TurnRecord,
    prompt: Sequence[PromptMessage],
    method: Method,
    backend: Backend,
) -> None:
    """Store the turn. Doing it again stores nothing new."""
    now = datetime.fromisoformat(turn["time"])
    with backend.store.open(person) as store:
        stored = store.turn(turn["id"])
        if stored is None or stored.reply_id != turn["reply_id"]:
            _note_on_person(store, turn, record, now, counted=stored is not None)
        # Opening it commits. So risk carries over even if the index is out of reach.
        store.index()
        if not turn["message"] or store.is_tombstoned(turn["id"]):
            return
        if store.person.erasures != turn.get("erasures", 0):  # an older checkpoint has no count
            record, prompt = _without_echoes(turn, record), ()
        left = branches.replaced_by(store, turn)
        if stored is None:
            with store.writing_later():
                _add(store, turn, record, now, left, method, backend)
        else:
            same_reply = stored.record is not None and stored.record["reply"] == record["reply"]
            branches.switch_to(store, stored, set() if same_reply and stored.live else left)
            if record["reply"]:
                retried = [sources.RETRIED] if stored.reply and not same_reply else []
                stored.record, stored.reply_id = record, turn["reply_id"]
                noted = _sources(store, turn, record) if stored.sources is not None else None
                sources.add(
                    stored, *(sources.UNNAMED if noted is None else noted).split(), *retried
                )
        if stored is None or record["reply"]:
            _keep_prompt(store, turn["id"], prompt, now, backend.settings.kept_prompts)
        store.update_index()


def _without_echoes(turn: Turn, record: TurnRecord) -> TurnRecord:
    """Something was erased while the reply was being written, perhaps from those very words."""
    given = record["plan"]["memory_ids"] if "plan" in record else ()
    record = record | {"cognition": without_retelling(record["cognition"])}
    if given or record["episodes"] or record["facts"] or turn["history"] or turn.get("seen"):
        record |= {"episodes": [], "facts": [], "reply": record["reply"] and FORGOTTEN}
        record.pop("perspectives", None)
    return record


def _sources(store: PersonStore, turn: Turn, record: TurnRecord) -> str | None:
    if "seen" not in turn:  # an older checkpoint
        return None
    return sources.sources_of(store, record, turn["seen"], turn.get("appraised_with", ()))


def _keep_prompt(
    store: PersonStore, turn_id: str, prompt: Sequence[PromptMessage], now: datetime, most: int
) -> None:
    session, mine = store.session, StoredPrompt.person == store.person.id
    session.execute(delete(StoredPrompt).where(StoredPrompt.turn == turn_id))
    if prompt and most:
        session.add(
            StoredPrompt(turn=turn_id, person=store.person.id, time=now, messages=[*prompt])
        )
    latest = select(StoredPrompt.turn).where(mine).order_by(StoredPrompt.time.desc()).limit(most)
    session.execute(delete(StoredPrompt).where(mine, StoredPrompt.turn.not_in(latest)))


def _add(
    store: PersonStore,
    turn: Turn,
    record: TurnRecord,
    now: datetime,
    left: set[str],
    method: Method,
    backend: Backend,
) -> None:
    previous = store.turn(turn["parent"]) or next(
        iter(store.turns(StoredTurn.live, newest=1)), None
    )
    stored = StoredTurn(
        id=turn["id"],
        person=store.person.id,
        number=store.next_number(),
        time=now,
        utc_offset=offset_of(now),
        message=turn["message"],
        message_id=turn["message_id"] or turn["id"],
        thread=turn["thread"],
        parent=turn["parent"],
        anchor=turn["anchor"],
        reply_id=turn["reply_id"],
        record=record,
        sources=_sources(store, turn, record),
    )
    branches.switch_to(store, stored, left)
    reading = reading_of(stored.message, record["perception"], record["cognition"], record["risk"])
    given = record["plan"]["memory_ids"] if "plan" in record else ()
    follow_ups.note_raised(store, now, stored.message, record["reply"], given)
    if episodes := [
        *map(reading.describe, episodes_of(stored)),
        *harmless_rest_of(stored, reading),
    ]:
        read_facts(store, stored, episodes, backend)
    store.session.add_all([stored, *feeling_of(stored, reading)])
    store.session.flush()
    # Told anew, it is no longer forgotten.
    told = text_key(store.person.id, stored.message)
    store.session.execute(delete(Tombstone).where(Tombstone.id == told))
    if previous and previous.live and now - previous.time < _SAME_VISIT:
        _note_outcome(store, previous, record, method)


def _note_outcome(
    store: PersonStore, previous: StoredTurn, record: TurnRecord, method: Method
) -> None:
    """out_i of Eq. 5: how the person was in the message after."""
    if previous.rated or not (previous.record and previous.record["reply"]):
        return
    change = change_between(previous.record["perception"], record["perception"])
    learning.learn_from(store, previous, change, outcome_of(change), method)


def _note_on_person(
    store: PersonStore, turn: Turn, record: TurnRecord, now: datetime, *, counted: bool
) -> None:
    person, risk = store.person, record["risk"]
    store.session.add(person)
    if record["notice"] and record["reply"]:
        person.disclosed = now
    if counted and not is_new(risk):
        return  # a retry is not one more quiet turn
    if risk["source"] == "denied":
        release_doubt(store)
    where = {"turn": turn["id"], "thread": turn["thread"]}
    person.standing = carried.after(risk, person.standing, now, record["reply"], **where)
    if is_new(risk) and not counted:
        store.session.add(Referral(day=now.date().isoformat(), level=risk["level"]))
