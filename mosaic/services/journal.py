"""Writes a finished turn to the record, in one transaction."""

import re
from datetime import datetime, timedelta

from sqlalchemy import delete

from mosaic.affect.perception import change_between, outcome_of
from mosaic.memory import branches, learning
from mosaic.memory.entries import episodes_of, lower_tiers_of
from mosaic.memory.meanings import note_meanings
from mosaic.memory.records import Referral, StoredTurn, Tombstone
from mosaic.memory.revision import revise_facts
from mosaic.memory.store import Ledger
from mosaic.safety import standing
from mosaic.services.container import Services
from mosaic.services.conversation import text_key
from mosaic.services.erasure import FORGOTTEN
from mosaic.services.reading import reading_of
from mosaic.settings import Method
from mosaic.state import Turn, TurnRecord

# After this long, what a person says no longer shows how the last reply went.
_SAME_VISIT = timedelta(hours=6)
_OUR_ENTRY = re.compile("[0-9a-f]{16}")  # a caller's own event stage may give other ids


def keep(person: str, turn: Turn, record: TurnRecord, method: Method, services: Services) -> None:
    """Store the turn. Doing it again stores nothing new."""
    now = datetime.fromisoformat(turn["time"])
    with services.store.open(person) as ledger:
        stored = ledger.turn(turn["id"])
        if stored is None or stored.reply_id != turn["reply_id"]:
            _note_on_person(ledger, turn, record, now, counted=stored is not None)
        # Opening it commits. So risk carries over even if the index is out of reach.
        ledger.index()
        record = _without_forgotten(ledger, record)
        if not turn["message"] or ledger.buried([turn["id"]]):
            return
        left = branches.replaced_by(ledger, turn)
        if stored is None:
            with ledger.writing_later():
                _add(ledger, turn, record, now, left, method, services)
        else:
            same_reply = stored.record is not None and stored.record["reply"] == record["reply"]
            branches.switch_to(ledger, stored, set() if same_reply and stored.live else left, now)
            if record["reply"]:
                stored.record, stored.reply_id = record, turn["reply_id"]
        ledger.update_index()


def amend(person: str, turn: Turn, changes: TurnRecord, services: Services) -> None:
    """Add a late appraisal, unless anything that it saw has since been edited or forgotten."""
    seen = [text_key(person, past["message"]) for past in turn["history"]]
    with services.store.open(person) as ledger:
        stored = ledger.turn(turn["id"])
        if not (stored and stored.record) or ledger.buried(seen):
            return
        if (stored.message, stored.record["reply"]) == (turn["message"], changes["reply"]):
            stored.record = stored.record | {
                "cognition": changes["cognition"],
                "trace": changes["trace"],
            }


def _without_forgotten(ledger: Ledger, record: TurnRecord) -> TurnRecord:
    """A memory can be forgotten while a reply that drew on it is being written."""
    ids = [e["id"] for e in record["episodes"]] + [
        f["id"] for f in record["facts"] if f["kind"] == "fact"
    ]
    if all(ledger.entry(id_) for id_ in ids if _OUR_ENTRY.fullmatch(id_)):
        return record
    return record | {"episodes": [], "facts": [], "reply": FORGOTTEN}


def _add(
    ledger: Ledger,
    turn: Turn,
    record: TurnRecord,
    now: datetime,
    left: set[str],
    method: Method,
    services: Services,
) -> None:
    previous = ledger.turn(turn["parent"]) or next(
        iter(ledger.turns(StoredTurn.live, newest=1)), None
    )
    stored = StoredTurn(
        id=turn["id"],
        person=ledger.person.id,
        number=ledger.next_number(),
        time=now,
        message=turn["message"],
        message_id=turn["message_id"] or turn["id"],
        thread=turn["thread"],
        parent=turn["parent"],
        anchor=turn["anchor"],
        reply_id=turn["reply_id"],
        record=record,
    )
    branches.switch_to(ledger, stored, left, now)
    risk = record["risk"]
    sensitive = risk["level"] == "crisis" or (
        risk["level"] != "none" and risk["source"] != "earlier"
    )
    reading = reading_of(record["perception"], record["cognition"], sensitive=sensitive)
    entries = [*map(reading.describe, episodes_of(stored)), *lower_tiers_of(stored, reading)]
    note_meanings(entries, services.reader.meaning)
    entries += revise_facts(ledger, stored, entries, reading, services.reader.instructed)
    ledger.session.add_all([stored, *entries])
    ledger.session.flush()
    # Told anew, it is no longer forgotten.
    told = text_key(ledger.person.id, stored.message)
    ledger.session.execute(delete(Tombstone).where(Tombstone.id == told))
    if previous and previous.live and now - previous.time < _SAME_VISIT:
        _note_outcome(ledger, previous, record, method)


def _note_outcome(ledger: Ledger, previous: StoredTurn, record: TurnRecord, method: Method) -> None:
    """out_i of Eq. 5: how the person was in the message after."""
    if previous.rated or not (previous.record and previous.record["reply"]):
        return
    change = change_between(previous.record["perception"], record["perception"])
    learning.learn_from(ledger, previous, change, outcome_of(change), method)


def _note_on_person(
    ledger: Ledger, turn: Turn, record: TurnRecord, now: datetime, *, counted: bool
) -> None:
    person, risk = ledger.person, record["risk"]
    ledger.session.add(person)
    if record["notice"] and record["reply"]:
        person.disclosed = now
    if counted and (risk["source"] == "earlier" or risk["level"] == "none"):
        return  # a retry is not one more quiet turn
    person.standing = standing.after(risk, person.standing, now)
    if risk["level"] != "none" and risk["source"] != "earlier" and not counted:
        ledger.session.add(Referral(day=now.date().isoformat(), level=risk["level"]))
