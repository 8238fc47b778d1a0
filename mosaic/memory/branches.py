"""Edited and regenerated turns. The branch that was left is kept, but never recalled."""

from sqlalchemy import select, update

from mosaic.memory.store.person import PersonStore
from mosaic.memory.store.records import Entry, StoredTurn
from mosaic.state import Turn


def replaced_by(store: PersonStore, turn: Turn) -> set[str]:
    """Every live turn that this one takes the place of, with all that followed from it."""
    return _rivals(store, turn["anchor"]) if turn["replaces"] else set()


def left_out(store: PersonStore, turn: Turn) -> set[str]:
    """What its reply must not recall: an earlier try at it, and the turns that it replaces."""
    return {turn["id"]} | replaced_by(store, turn)


def _rivals(store: PersonStore, anchor: str | None) -> set[str]:
    live = store.turns(StoredTurn.anchor == anchor, StoredTurn.live, newest=1) if anchor else []
    if not live:
        return set()
    versions = select(StoredTurn.id).where(StoredTurn.id == live[0].id)
    branch = versions.cte(recursive=True)
    branch = branch.union(select(StoredTurn.id).where(StoredTurn.parent == branch.c.id))
    return set(store.session.scalars(select(branch.c.id)))


def switch_to(store: PersonStore, turn: StoredTurn, left: set[str]) -> None:
    """Leave the turns in `left`, and make the way to `turn` the live branch."""
    _set_live(store, left - {turn.id}, live=False)
    ancestor = store.turn(turn.parent)
    while ancestor and not ancestor.live:
        _set_live(store, _rivals(store, ancestor.anchor), live=False)
        _set_live(store, {ancestor.id}, live=True)
        ancestor = store.turn(ancestor.parent)
    if not turn.live:
        _set_live(store, {turn.id}, live=True)


def _set_live(store: PersonStore, turns: set[str], *, live: bool) -> None:
    if not turns:
        return
    run = store.session.execute
    run(update(StoredTurn).where(StoredTurn.id.in_(turns)).values(live=live))
    run(update(Entry).where(Entry.turn.in_(turns)).values(live=live, consolidated=False))
    if not live:  # what the discarded words replaced or absorbed stands again
        discarded = select(Entry.id).where(Entry.turn.in_(turns))
        mine = update(Entry).where(Entry.person == store.person.id)
        run(mine.where(Entry.superseded_by.in_(discarded)).values(superseded_by=None))
        run(mine.where(Entry.merged_into.in_(discarded)).values(merged_into=None))
        store.drop_themes()
