"""Finds a conversation's messages in the record, and tells a retry or an edit from new words.

Most clients send no ids, so this goes by evidence. Without enough of it, a message is new.
"""

from collections import defaultdict
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from difflib import SequenceMatcher
from functools import cached_property

from mosaic.memory.conversation import (
    MOST_IN_A_ROW,
    ChatTurn,
    off_the_record_key,
    replay_id,
    text_key,
)
from mosaic.memory.store.person import Condition, PersonStore
from mosaic.memory.store.records import StoredTurn
from mosaic.memory.traces import FORGOTTEN
from mosaic.text.words import is_small_talk, words

_LOOKED_UP = 1000  # turns of a history
_RETRYING_TIME = timedelta(minutes=5)
# With no thread, an old conversation that merely began the same way looks like a rival branch.
_EDITING_TIME = timedelta(minutes=30)
_A_REWORDING = 0.5  # the share of words that stay
_MOST_COMPARED = 500  # words


@dataclass(frozen=True)
class Place:
    id: str
    anchor: str
    replaces: bool = False
    """Whether it takes the place of the live turn with that anchor, and of all that followed."""
    corrected: str | None = None
    """The message as it now reads, if it was edited since the client sent it."""


@dataclass(frozen=True)
class Conversation:
    store: PersonStore
    thread: str | None
    now: datetime

    def stands_alone(self, turn: ChatTurn, following: str) -> bool:
        """Whether a message that shows no reply was a turn of its own."""
        if len(turn.texts) > MOST_IN_A_ROW:
            return False
        keys = (key(self.store.person.id, turn.message) for key in (text_key, off_the_record_key))
        if self.store.is_tombstoned(*keys):
            return True
        same = {stored.id: stored for stored in self._lately if stored.message == turn.message}
        # The client may not have waited for its reply. Or the same words were said another time.
        return bool(same) and (
            any(not stored.reply or stored is self._lately[0] for stored in same.values())
            or any(later.parent in same and later.message == following for later in self._lately)
            or self.store.is_tombstoned(text_key(self.store.person.id, following))
        )

    def recognised(self, turns: list[ChatTurn]) -> list[ChatTurn]:
        """Each with the id and the time that it has in the record, if it is there."""
        older, recent = turns[:-_LOOKED_UP], turns[-_LOOKED_UP:]
        if not recent:
            return []
        ids = [turn.id for turn in recent]
        by_id = {stored.id: stored for stored in self.store.turns(StoredTurn.id.in_(ids))}
        by_text = defaultdict(list)
        if unnamed := {turn.message for turn in recent if not turn.names_itself}:
            for stored in self._turns(StoredTurn.message.in_(unnamed), newest=2 * len(recent) + 50):
                by_text[stored.message].append(stored)
        found: list[ChatTurn] = []
        later = None
        for turn in reversed(recent):
            fitting = [] if turn.names_itself else _fitting(turn, by_text[turn.message], later)
            if known := next(iter(fitting), by_id.get(turn.id)):
                later = known
            found.append(_as_stored(turn, known) if known else turn)
        return older + found[::-1]

    def trimmed_off(self, reply: str) -> list[ChatTurn]:
        """The recent turn of which a trimmed history has kept only this reply."""
        lately = self._turns(StoredTurn.time > self.now - _EDITING_TIME, newest=2) if reply else []
        found = (turn for turn in reversed(lately) if turn.reply.split() == reply.split())
        return [ChatTurn(turn.id, [turn.message], time=turn.time) for turn in found][:1]

    def place(self, said: ChatTurn, earlier: list[ChatTurn], *, forks: bool) -> Place:
        """`forks` is whether the run went back to an earlier checkpoint of the thread."""
        here = StoredTurn.parent.is_not_distinct_from(earlier[-1].id if earlier else None)
        for same in self._turns(here, StoredTurn.message == said.message, newest=1):
            if forks or same.message_id == said.message_id or self._is_a_retry(same, earlier):
                return Place(same.id, same.anchor or same.id, replaces=True)
        id_, taken = said.id, self.store.turn(said.id)
        if taken and taken.message != said.message and (forks or self._is_a_retry(taken, earlier)):
            return Place(id_, taken.anchor or id_, replaces=True, corrected=taken.message)
        if taken or self.store.is_tombstoned(id_):
            id_ = replay_id(id_, said.message_id or self.now.isoformat())
        for rival in self._turns(here, StoredTurn.live, newest=1):
            if forks or (self._is_the_same_talk(rival, earlier) and _rewords(said, rival)):
                return Place(id_, rival.anchor or rival.id, replaces=True)
        return Place(id_, id_)

    def _is_a_retry(self, same: StoredTurn, earlier: list[ChatTurn]) -> bool:
        if self._is_the_same_talk(same, earlier):
            return True
        return self.now - same.time < _RETRYING_TIME and self._turns(newest=1) == [same]

    def _is_the_same_talk(self, stored: StoredTurn, earlier: list[ChatTurn]) -> bool:
        # An app may put the same made-up exchange before every conversation.
        ours = [past for past in earlier if past.time or past.names_itself]
        if self.thread:
            return bool(ours)
        telling = any(past.names_itself or not is_small_talk(past.message) for past in ours)
        return telling and self.now - stored.time < _EDITING_TIME

    @cached_property
    def _lately(self) -> list[StoredTurn]:
        return self._turns(newest=_LOOKED_UP // 5)

    def _turns(self, *conditions: Condition, newest: int) -> list[StoredTurn]:
        ours = StoredTurn.thread.is_not_distinct_from(self.thread), StoredTurn.reply_id.is_not(None)
        return self.store.turns(*ours, *conditions, newest=newest)


def _fitting(turn: ChatTurn, same: list[StoredTurn], later: StoredTurn | None) -> list[StoredTurn]:
    """Of the turns with this message, those that it may be, the likeliest first."""
    if later and (parents := [stored for stored in same if stored.id == later.parent]):
        return parents
    return [
        stored
        for stored in same
        if (not later or stored.number < later.number)
        and (not turn.reply or _is_amended(stored) or stored.reply.split() == turn.reply.split())
    ]


def _as_stored(turn: ChatTurn, stored: StoredTurn) -> ChatTurn:
    known = replace(turn, id=stored.id, time=stored.time)
    if _is_amended(stored):
        known.texts, known.reply = [stored.message], turn.reply and stored.reply
    return known


def _is_amended(stored: StoredTurn) -> bool:
    return stored.amended or FORGOTTEN in stored.reply


def _rewords(said: ChatTurn, rival: StoredTurn) -> bool:
    old, new = (words(turn.message)[:_MOST_COMPARED] for turn in (rival, said))
    return SequenceMatcher(None, old, new, autojunk=False).ratio() >= _A_REWORDING
