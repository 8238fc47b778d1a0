"""Everything about a person as JSON, and back again."""

from collections.abc import Mapping
from functools import cache
from typing import Any, get_args, get_type_hints

from pydantic import BaseModel, TypeAdapter, ValidationError, create_model
from sqlalchemy import select

from mosaic.errors import InputError
from mosaic.memory.entries import terms_of
from mosaic.memory.erasure import erase
from mosaic.memory.importers.intake import Imported, Intake
from mosaic.memory.store.migrations import format_version
from mosaic.memory.store.person import PersonStore
from mosaic.memory.store.records import Entry, StoredTurn
from mosaic.state import Dimensions
from mosaic.text.digest import digest

_LOCAL = ("person", "terms", "indexed", "meaning", "link")
# What an export from before format 6 is taken to have.
_LATER: dict[str, object] = {"utc_offset": 0, "importance": 0.0, "author": "person"}
_LATER |= dict.fromkeys(("pinned", "chosen", "awaited", "asks", "amended"), False)
_LATER |= dict.fromkeys(("read_by", "topic", "about", "when", "quote", "raised", "muted_by"))
_LATER["sources"] = None
_LINKS = ("id", "parent", "anchor", "turn", "superseded_by", "merged_into", "muted_by")


def export(store: PersonStore) -> dict[str, Any]:
    def rows(table: type[StoredTurn | Entry]) -> list[dict[str, Any]]:
        mine = select(table).where(table.person == store.person.id).order_by(table.number, table.id)
        return [
            _form(table).model_construct(**vars(row)).model_dump(mode="json")
            for row in store.session.scalars(mine)
        ]

    return {
        "mosaic_export": format_version(),
        "person": store.person.id,
        "weights": store.person.weights,
        "turns": rows(StoredTurn),
        "entries": rows(Entry),
    }


def is_export(source: object) -> bool:
    return isinstance(source, Mapping) and "mosaic_export" in source


def restore(store: PersonStore, exported: Mapping[str, Any]) -> Imported:
    """Take an export back in, as the same person or as another."""
    turns, entries, weights = _checked(exported, store)
    intake = Intake(store)
    admitted = [turn for turn in turns if intake.admits(turn.id, turn.message)]
    # The export may be older than a forgetting, and hold its echoes. So that is done again.
    forgotten = [turn for turn in turns if intake.is_forgotten(turn.id, turn.message)]
    told_anew = store.turns(StoredTurn.message.in_({turn.message for turn in forgotten}))
    gone = [turn for turn in forgotten if all(turn.message != t.message for t in told_anew)]
    ids = {turn.id for turn in (*admitted, *gone)}
    store.session.add_all([store.person, *admitted, *gone, *(e for e in entries if e.turn in ids)])
    store.person.turns = max([store.person.turns, *(turn.number for turn in admitted)])
    store.person.weights = store.person.weights or weights
    if gone:
        store.session.flush()
        erase(store, gone)
    store.update_index()
    return intake.counts


def _checked(
    exported: Mapping[str, Any], store: PersonStore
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
    person = store.person
    for row in entries:  # as when an older store is opened
        if exported["mosaic_export"] < 4 and row["sensitive"] and row["kind"] == "episode":
            row["keywords"] = None
        if row["kind"] == "episode":  # an export has no vectors
            row["consolidated"] = False

    def own(id_: str) -> str:
        return digest(person.id, id_)[: len(id_)]

    for row in (*turns, *entries):
        row |= {"person": person.id, "number": row["number"] + person.turns}
        if exported.get("person") != person.id:  # ids are unique across people
            record = row.get("record") or {"episodes": [], "facts": []}
            for holder in (row, *record["episodes"], *record["facts"]):
                holder |= {link: own(holder[link]) for link in _LINKS if holder.get(link)}
            for naming in filter(None, map(record.get, ("plan", "request"))):
                naming["memory_ids"] = list(map(own, naming["memory_ids"]))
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
        column.name: (get_args(hints[column.name])[0], _LATER.get(column.name, ...))
        for column in table.__table__.columns
        if column.name not in _LOCAL
    }
    return create_model(table.__name__, **columns)
