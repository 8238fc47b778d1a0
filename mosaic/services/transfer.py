"""Bringing a history in, and taking everything out."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cache
from typing import Any, get_args, get_type_hints

from pydantic import BaseModel, TypeAdapter, ValidationError, create_model
from sqlalchemy import delete, select

from mosaic.errors import InputError
from mosaic.memory.database import format_version
from mosaic.memory.entries import episodes_of, terms_of
from mosaic.memory.records import Entry, StoredTurn, Tombstone, digest
from mosaic.memory.store import Ledger
from mosaic.services.conversation import text_key
from mosaic.services.erasure import erase_echoes
from mosaic.services.histories import Message
from mosaic.state import Dimensions

_LOCAL = ("person", "terms", "indexed", "meaning")
_LINKS = ("id", "parent", "anchor", "turn", "superseded_by", "merged_into")


@dataclass
class Imported:
    """How many messages were added, were there already, or had been forgotten."""

    added: int = 0
    known: int = 0
    forgotten: int = 0


def import_messages(ledger: Ledger, messages: Sequence[Message]) -> Imported:
    """Store and index them, with no chat model. Consolidation reads them later."""
    intake, now, seen = _Intake(ledger), datetime.now(UTC), Counter[str]()
    parent = None
    for message in messages:
        identity = digest(
            ledger.person.id, message.id, message.role, message.content, str(message.time)
        )
        seen[identity] += 1
        turn_id = digest(identity, seen[identity])
        if intake.admits(turn_id, message.content):
            turn = StoredTurn(
                id=turn_id,
                person=ledger.person.id,
                number=ledger.next_number(),
                time=message.time or now,
                message=message.content,
                message_id=message.id or turn_id,
                role=message.role,
                speaker=message.name,
                parent=parent,
            )
            ledger.session.add_all([turn, *episodes_of(turn)])
        parent = turn_id
    ledger.update_index()
    return intake.counts


def export(ledger: Ledger) -> dict[str, Any]:
    def rows(table: type[StoredTurn | Entry]) -> list[dict[str, Any]]:
        mine = (
            select(table).where(table.person == ledger.person.id).order_by(table.number, table.id)
        )
        return [
            _form(table).model_construct(**vars(row)).model_dump(mode="json")
            for row in ledger.session.scalars(mine)
        ]

    return {
        "mosaic_export": format_version(),
        "person": ledger.person.id,
        "weights": ledger.person.weights,
        "turns": rows(StoredTurn),
        "entries": rows(Entry),
    }


def is_export(source: object) -> bool:
    return isinstance(source, Mapping) and "mosaic_export" in source


def restore(ledger: Ledger, exported: Mapping[str, Any]) -> Imported:
    """Take an export back in, as the same person or as another."""
    turns, entries, weights = _checked(exported, ledger)
    intake = _Intake(ledger)
    admitted = [turn for turn in turns if intake.admits(turn.id, turn.message)]
    ids = {turn.id for turn in admitted}
    ledger.session.add_all([ledger.person, *admitted, *(e for e in entries if e.turn in ids)])
    ledger.person.turns = max([ledger.person.turns, *(turn.number for turn in admitted)])
    ledger.person.weights = ledger.person.weights or weights
    if intake.counts.forgotten:  # the export is older than the forgetting, so it holds the echoes
        gone = [turn for turn in turns if intake.is_forgotten(turn.id, turn.message)]
        erased = {entry.id for entry in entries if entry.turn in {turn.id for turn in gone}}
        ledger.drop_themes()
        erase_echoes(ledger, gone, " ".join(turn.message for turn in gone), erased, ledger.turns())
    ledger.update_index()
    return intake.counts


class _Intake:
    """Lets each message in once, and a forgotten one never."""

    def __init__(self, ledger: Ledger) -> None:
        self.counts = Imported()
        self._person = person = ledger.person.id
        scalars = ledger.session.scalars
        ledger.session.execute(
            delete(Tombstone).where(Tombstone.person == person, Tombstone.blanket)
        )
        self._known = set(scalars(select(StoredTurn.id).where(StoredTurn.person == person)))
        self._buried = set(scalars(select(Tombstone.id).where(Tombstone.person == person)))

    def is_forgotten(self, turn_id: str, text: str) -> bool:
        keys = {turn_id, text_key(self._person, text)}
        return turn_id not in self._known and not self._buried.isdisjoint(keys)

    def admits(self, turn_id: str, text: str) -> bool:
        if turn_id in self._known:
            self.counts.known += 1
        elif self.is_forgotten(turn_id, text):
            self.counts.forgotten += 1
        else:
            self.counts.added += 1
            self._known.add(turn_id)
            return True
        return False


def _checked(
    exported: Mapping[str, Any], ledger: Ledger
) -> tuple[list[StoredTurn], list[Entry], Dimensions | None]:
    """The export's rows, made this person's and numbered after what they already have."""
    if exported["mosaic_export"] not in range(1, format_version() + 1):
        raise InputError("This export is from a newer MOSAIC. Upgrade to import it.")
    try:
        turns = [dict(_form(StoredTurn).model_validate(row)) for row in exported["turns"]]
        entries = [dict(_form(Entry).model_validate(row)) for row in exported["entries"]]
        weights: Dimensions | None = TypeAdapter(Dimensions | None).validate_python(
            exported["weights"]
        )
    except (KeyError, TypeError, ValidationError) as error:
        where = error.errors()[0]["loc"] if isinstance(error, ValidationError) else error
        raise InputError(f"This export is damaged, at {where}.") from None
    if not turns:
        raise InputError("There are no messages in this export.")
    person = ledger.person
    for row in (*turns, *entries):
        row |= {"person": person.id, "number": row["number"] + person.turns}
        if exported.get("person") != person.id:  # ids are unique across people
            record = row.get("record") or {"episodes": [], "facts": []}
            for holder in (row, *record["episodes"], *record["facts"]):
                links = (link for link in _LINKS if holder.get(link))
                holder |= {
                    link: digest(person.id, holder[link])[: len(holder[link])] for link in links
                }
    return (
        [StoredTurn(**row) for row in turns],
        [Entry(**row, terms=terms_of(row["text"])) for row in entries],
        weights,
    )


@cache
def _form(table: type[StoredTurn | Entry]) -> type[BaseModel]:
    """A table's columns as they are exported, without those that only this store needs."""
    hints = get_type_hints(table)
    columns: dict[str, Any] = {
        column.name: (get_args(hints[column.name])[0], ...)
        for column in table.__table__.columns
        if column.name not in _LOCAL
    }
    return create_model(table.__name__, **columns)
