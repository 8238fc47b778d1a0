"""The record as conversations. One is a thread, or a day of the messages that have none."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import UTC, date, datetime, timedelta
from typing import Any

from sqlalchemy import Row, func, select
from typing_extensions import TypedDict

from mosaic.errors import NotFoundError
from mosaic.memory.store.person import Condition, PersonStore
from mosaic.memory.store.records import Entry, StoredTurn, local_day
from mosaic.state import Help
from mosaic.text.words import is_small_talk

_TITLE_CHARACTERS = 80
_SAID = StoredTurn.read_by.is_distinct_from("app")

_Outline = Row[str, int, datetime, int, str | None, str, Any]


class Heading(TypedDict):
    """A conversation in a list."""

    turn: int
    """Its first."""
    thread: str | None
    title: str
    time: str
    """Of its last message."""
    messages: int


class Line(TypedDict):
    """A message, and our reply if we gave one."""

    turn: int
    time: str
    role: str
    speaker: str | None
    message: str
    message_id: str
    reply: str | None
    """Empty if it failed, and None where the message was imported."""
    notice: str | None
    help: list[Help]
    rating: float | None


class Transcript(TypedDict):
    turn: int
    """The conversation's first."""
    thread: str | None
    lines: list[Line]
    earlier: int
    later: int
    """How many lines were left out on either side."""


def headings(store: PersonStore, count: int | None) -> list[Heading]:
    """Newest first."""
    at_risk = set(store.session.scalars(select(Entry.turn).where(*store.visible, Entry.sensitive)))
    return [
        {
            "turn": rows[0].number,
            "thread": rows[0].thread,
            "title": _title([r.start for r in rows if r.role == "user" and r.id not in at_risk]),
            "time": rows[-1].time.isoformat(),
            "messages": len(rows),
        }
        for rows in _grouped(store, StoredTurn.live)[::-1][:count]
    ]


def transcript(store: PersonStore, turn: int | None, thread: str | None, span: int) -> Transcript:
    """Up to `span` lines on either side of that turn or, with none, before the last."""
    rows = _conversation(store, turn, thread, StoredTurn.live)
    at = next((at for at, row in enumerate(rows) if row.number == turn), len(rows) - 1)
    start, end = max(0, at - span), min(len(rows), at + span + 1)
    shown = store.turns(StoredTurn.id.in_([row.id for row in rows[start:end]]))
    return {
        "turn": rows[0].number,
        "thread": rows[0].thread,
        "lines": [_line(stored) for stored in reversed(shown)],
        "earlier": start,
        "later": len(rows) - end,
    }


def turns_of(store: PersonStore, turn: int | None, thread: str | None) -> list[StoredTurn]:
    """On any branch."""
    return store.turns(StoredTurn.id.in_([row.id for row in _conversation(store, turn, thread)]))


def every_conversation(store: PersonStore) -> Iterator[list[StoredTurn]]:
    """Oldest first."""
    turns = {turn.id: turn for turn in store.turns(StoredTurn.live)}
    for rows in _grouped(store, StoredTurn.live):
        yield [turns[row.id] for row in rows]


def _conversation(
    store: PersonStore, turn: int | None, thread: str | None, *which: Condition
) -> list[_Outline]:
    within: list[Condition] = [StoredTurn.thread == thread] if thread else []
    for named in store.turns(StoredTurn.number == turn) if turn else ():
        within.append(StoredTurn.thread.is_not_distinct_from(named.thread))
        if not named.thread:
            noon = datetime.fromisoformat(f"{named.day}T12:00").replace(tzinfo=UTC)
            within.append(StoredTurn.time.between(noon - timedelta(2), noon + timedelta(2)))
    for rows in _grouped(store, *within, *which) if within else ():
        if turn is None or any(row.number == turn for row in rows):
            return rows
    raise NotFoundError("This person has no such conversation.")


def _grouped(store: PersonStore, *which: Condition) -> list[list[_Outline]]:
    """Without the records, which are most of a turn's size."""
    outline = select(
        *(StoredTurn.id, StoredTurn.number, StoredTurn.time, StoredTurn.utc_offset),
        *(StoredTurn.thread, StoredTurn.role),
        func.substr(StoredTurn.message, 1, _TITLE_CHARACTERS).label("start"),
    ).where(StoredTurn.person == store.person.id, _SAID, *which)
    groups: dict[str | date, list[_Outline]] = defaultdict(list)
    for row in store.session.execute(outline.order_by(StoredTurn.number)):
        groups[row.thread or local_day(row.time, row.utc_offset)].append(row)
    return sorted(groups.values(), key=lambda rows: (rows[-1].time, rows[-1].number))


def _title(said: Sequence[str]) -> str:
    """Their first words that say something. A list is always in sight, so none that show risk."""
    telling = (text for text in said if not is_small_talk(text))
    start = next(telling, said[0] if said else "")
    return " ".join(start.split()) + "…" * (len(start) == _TITLE_CHARACTERS)


def _line(turn: StoredTurn) -> Line:
    record = turn.record
    return {
        "turn": turn.number,
        "time": turn.time.isoformat(),
        "role": turn.role,
        "speaker": turn.speaker,
        "message": turn.message,
        "message_id": turn.message_id,
        "reply": record["reply"] if record else None,
        "notice": record["notice"] if record else None,
        "help": record.get("help", []) if record else [],
        "rating": turn.utility if turn.rated else None,
    }
