"""What each reply was made from, so that erasing can follow the links.

A message is named by a short mark of its text. That holds across exports, for a history that is
sent again with no ids, and for a fact or a theme that has since been formed anew.
"""

from collections.abc import Collection, Iterable

from sqlalchemy import or_, select

from mosaic.memory.store.person import PersonStore
from mosaic.memory.store.records import DERIVED, Entry, StoredTurn
from mosaic.state import TurnRecord
from mosaic.text.digest import digest

UNNAMED = "*"
"""A source that nobody noted. It may be anything that was stored before."""
ERASED = "?"
"""A source since erased. Its words stay in the reply while they are also said elsewhere."""
RETRIED = "~"
"""Not a source: the turn had another reply before, which a client may still hold."""
_RECALLED = "!"
_A_QUERY = 200  # marks


def mark_of(message: str) -> str:
    return digest("source", message)[:8]


def sources_of(
    store: PersonStore, record: TurnRecord, marks: Iterable[str], memory_ids: Collection[str] = ()
) -> str:
    """The marks of all that the reply was given. Those that were recalled for it stand out."""
    recalled = {memory["id"] for memory in (*record["episodes"], *record["facts"])}
    given = record["plan"]["memory_ids"] if "plan" in record else ()
    found = {*marks, *_marks_behind(store, {*given, *memory_ids} - recalled)}
    found |= {_RECALLED + mark for mark in _marks_behind(store, recalled)}
    return " ".join(sorted(found))


def made_from(store: PersonStore, marks: Collection[str]) -> list[StoredTurn]:
    """The turns that had any of these sources, oldest first."""
    listed = [*marks]
    batches = (listed[at : at + _A_QUERY] for at in range(0, len(listed), _A_QUERY))
    found = {
        turn
        for some in batches
        for turn in store.turns(or_(*map(StoredTurn.sources.contains, some)))
    }
    return sorted(found, key=lambda turn: turn.number)


def has(turn: StoredTurn, source: str) -> bool:
    return source in (turn.sources or "").split()


def add(turn: StoredTurn, *more: str) -> None:
    turn.sources = " ".join(sorted({*(turn.sources or "").split(), *more}))


def was_given(turn: StoredTurn, marks: Collection[str]) -> bool:
    return any(source.lstrip(_RECALLED) in marks for source in (turn.sources or "").split())


def was_recalled_for(turn: StoredTurn, marks: Collection[str]) -> bool:
    recalled = (source for source in (turn.sources or "").split() if source.startswith(_RECALLED))
    return any(source.lstrip(_RECALLED) in marks for source in recalled)


def rename(turn: StoredTurn, marks: dict[str, str]) -> None:
    renamed = {
        source.replace(bare := source.lstrip(_RECALLED), marks.get(bare, bare))
        for source in (turn.sources or "").split()
    }
    turn.sources = " ".join(sorted(renamed))


def note_the_missing(store: PersonStore, since: int) -> None:
    """Imported answers, and turns from before format 6, have only their records to go by."""
    answers = StoredTurn.record.is_not(None) | (StoredTurn.role != "user")
    for turn in store.turns(StoredTurn.sources.is_(None), answers, StoredTurn.number >= since):
        turn.sources = sources_of(store, turn.record, [UNNAMED]) if turn.record else UNNAMED


def _marks_behind(store: PersonStore, memory_ids: Collection[str]) -> set[str]:
    if not memory_ids:
        return set()
    rows = store.session.execute(
        select(StoredTurn.message, Entry.kind, Entry.quote, Entry.source_ids)
        .join(StoredTurn, StoredTurn.id == Entry.turn)
        .where(Entry.id.in_(memory_ids))
    ).all()
    vanished = {UNNAMED} if len(rows) < len(memory_ids) else set()  # as a theme does, formed anew
    cited = {id_ for _, kind, quote, ids in rows if kind in DERIVED or quote for id_ in ids}
    theirs = StoredTurn.person == store.person.id, StoredTurn.message_id.in_(cited)
    others = store.session.scalars(select(StoredTurn.message).where(*theirs)) if cited else ()
    return vanished | set(map(mark_of, [*(message for message, *_ in rows), *others]))
