"""`Memory`: what is remembered of a person, for them to see, correct, move and erase."""

import builtins
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, date, datetime, timedelta, timezone
from os import PathLike
from pathlib import Path
from typing import Any, Self

from sqlalchemy import func, select
from tqdm import tqdm

from mosaic.context import Context
from mosaic.errors import InputError, NotFoundError
from mosaic.memory import (
    consolidation,
    editing,
    erasure,
    export,
    learning,
    marking,
    readable,
    transcripts,
    views,
)
from mosaic.memory.backend import Backend
from mosaic.memory.consolidation import Consolidated
from mosaic.memory.conversation import MAX_MESSAGE_CHARACTERS, person_key
from mosaic.memory.facts import adding, follow_ups
from mosaic.memory.importers.downloads import history_in, read_download
from mosaic.memory.importers.intake import Imported, import_messages
from mosaic.memory.retrieval.search import search
from mosaic.memory.sensitive import release_doubt
from mosaic.memory.store import tokens
from mosaic.memory.store.person import Condition, PersonStore
from mosaic.memory.store.records import Entry, Referral, StoredPrompt, StoredTurn
from mosaic.memory.transcripts import Heading, Transcript
from mosaic.memory.views import About, Item, Mood, item_of
from mosaic.models.chat import GivenModels
from mosaic.settings import Settings
from mosaic.state import TIERS, PromptMessage, Tier, TurnRecord
from mosaic.text.escaping import storable
from mosaic.text.masking import masked

MAX_RESULTS = 200


class PastTurn(TurnRecord):
    """A turn record, with the message and where it stands."""

    turn: int
    time: str
    thread: str | None
    message: str
    rating: float | None


class Memory:
    """Every method takes the `user_id` that the graph is run with.

    Only `consolidate` calls a chat model. `model` is as for `create_graph`.
    """

    def __init__(self, settings: Settings | None = None, *, model: GivenModels = None) -> None:
        self._backend = Backend(settings, model)

    @classmethod
    def over(cls, backend: Backend) -> Self:
        """One that shares a graph's connections."""
        memory = cls.__new__(cls)
        memory._backend = backend
        return memory

    def list(self, user_id: str, *, tier: Tier | None = None) -> builtins.list[Item]:
        """Everything that is remembered, oldest first. A superseded fact stays, as history."""
        if tier not in (None, *TIERS):
            raise InputError(f"There is no tier {tier}. The tiers are {', '.join(TIERS)}.")
        with self._open(user_id) as store:
            entries = store.find(Entry.tier.in_([tier] if tier else TIERS))
        return [item_of(entry) for entry in reversed(entries)]

    def get(self, user_id: str, *memory_ids: str) -> builtins.list[Item]:
        """Those of these memories that still exist, oldest first."""
        with self._open(user_id) as store:
            entries = store.with_ids(memory_ids)
        return [
            item_of(entry) for entry in sorted(entries, key=lambda e: (e.time, e.number, e.tier))
        ]

    def search(
        self, user_id: str, query: str, k: int = 5, *, speakable: bool = False
    ) -> builtins.list[Item]:
        """Up to `k` memories that fit the query, best first.

        `speakable` leaves out what a reply should not use: what is no longer true, what was said
        at a time of risk, and what someone else said.
        """
        if not 1 <= k <= MAX_RESULTS:
            raise InputError(f"k must be from 1 to {MAX_RESULTS}.")
        if not (query := _checked(query)):
            return []
        with self._open(user_id) as store, store.writing_later():
            found = search(store, query, k, self._backend, speakable=speakable)
        return [{**item_of(hit.entry), "score": hit.score} for hit in found]

    def add(self, user_id: str, text: str, *, pinned: bool = True) -> Item:
        """Add a fact, from your app or from the person. A pinned one reaches every reply."""
        with self._open(user_id) as store:
            now = _their_time(store)
            return item_of(adding.add(store, _checked(text), now, self._backend, pinned=pinned))

    def about(self, user_id: str) -> About:
        """The facts that hold now, by topic, and each person in their life."""
        with self._open(user_id) as store:
            return views.about(store)

    def follow_ups(self, user_id: str) -> builtins.list[Item]:
        """Events that are near or just past, and that have not come up yet."""
        with self._open(user_id) as store:
            return list(map(item_of, follow_ups.due(store, _their_time(store))))

    def moods(self, user_id: str, *, since: date | str | None = None) -> builtins.list[Mood]:
        """The feeling of each day that showed one, and what it was about, oldest first."""
        with self._open(user_id) as store:
            return views.moods(store, _day(since))

    def pin(self, user_id: str, memory_id: str, *, pinned: bool = True) -> Item:
        """Give a fact to every reply, or stop doing so."""
        with self._open(user_id) as store:
            return item_of(marking.pin(store, _entry(store, memory_id), pinned=pinned))

    def mute(self, user_id: str, memory_id: str, *, muted: bool = True) -> Item:
        """Keep a memory, but have it come up only if they ask. Or undo that."""
        with self._open(user_id) as store:
            return item_of(marking.mute(store, _entry(store, memory_id), muted=muted))

    def edit(self, user_id: str, memory_id: str, text: str) -> Item:
        """Replace a memory's words, and erase the old ones."""
        with self._open(user_id) as store:
            entry = _entry(store, memory_id)
            return item_of(editing.edit(store, entry, _checked(text), self._backend))

    def forget(self, user_id: str, *memory_ids: str) -> None:
        """Erase the messages that these memories came from, and all that was made of them."""
        if not memory_ids:
            raise InputError("Name the memories to forget. To erase everything, use forget_all.")
        with self._open(user_id) as store:
            erasure.forget(store, [_entry(store, memory_id) for memory_id in memory_ids])

    def forget_turn(self, user_id: str, turn: int) -> None:
        """Erase a turn by its number, whether or not it left a memory."""
        with self._open(user_id) as store:
            erasure.forget_turns(store, {_turn(store, turn)[0].id})

    def forget_conversation(
        self, user_id: str, turn: int | None = None, *, thread: str | None = None
    ) -> None:
        """Erase the conversation that holds this turn, or this thread, and no other."""
        with self._open(user_id) as store:
            erasure.erase(store, transcripts.turns_of(store, turn, thread))

    def forget_all(self, user_id: str, *, keep_token: str | None = None) -> None:
        """Erase everything about this person, and revoke their tokens but the one with this id."""
        with self._open(user_id, known=True) as store:
            erasure.forget_everything(store)
        tokens.revoke_all(self._backend.store, _user(user_id), but=keep_token)

    def export(self, user_id: str) -> dict[str, Any]:
        """Every turn and memory, as JSON data that `import_` takes back."""
        with self._open(user_id, known=True) as store:
            return export.export(store)

    def export_html(self, user_id: str) -> str:
        """What is known of them, their moods and their conversations, as a page to read."""
        with self._open(user_id, known=True) as store:
            return readable.as_a_page(store, _their_time(store).date())

    def import_(
        self,
        user_id: str,
        source: Any,
        *,
        speaker: str | None = None,
        day_first: bool | None = None,
    ) -> Imported:
        """Add a history: a download's path, an export, messages, chat sessions or a chat loader.

        Where it has several people, `speaker` says which is this one. `day_first` is for a
        WhatsApp chat whose dates could be read either way.
        """
        if isinstance(source, str | PathLike):
            source = read_download(Path(source), day_first=day_first)
        messages = None if export.is_export(source) else history_in(source, speaker)
        with self._open(user_id) as store:
            if messages is None:
                return export.restore(store, source)
            return import_messages(store, messages, self._backend)

    def consolidate(self, user_id: str) -> Consolidated:
        """Write facts, merge repeats and form themes. It is safe to interrupt."""
        done = Consolidated()
        with self._open(user_id) as store:
            person, waiting = store.person.id, consolidation.pending(store, self._backend)
        with tqdm(
            total=waiting, desc="Consolidating", delay=2, leave=False, disable=None
        ) as progress:
            for step in consolidation.consolidate(person, self._backend, done):
                progress.update(step)
        return done

    def explain(
        self, user_id: str, turn: int | None = None, *, thread: str | None = None
    ) -> PastTurn:
        """The record of a turn, counted from 1 across threads; else the latest, of any `thread`."""
        with self._open(user_id) as store:
            return _past(*_turn(store, turn, thread))

    def prompt(self, user_id: str, turn: int | None = None) -> builtins.list[PromptMessage]:
        """The messages that a recent reply was written from. By default, the latest."""
        with self._open(user_id) as store:
            stored, record = _turn(store, turn)
            if kept := store.session.get(StoredPrompt, stored.id):
                return kept.messages
        if "plan" in record and not record["plan"]["model_class"]:
            raise NotFoundError(f"MOSAIC prompted no model for the reply of turn {stored.number}.")
        raise NotFoundError(
            f"The prompt of turn {stored.number} is not kept. Only the last "
            f"{self._backend.settings.kept_prompts} are (MOSAIC_KEPT_PROMPTS), and only until "
            "anything is forgotten or edited."
        )

    def turns(
        self, user_id: str, count: int = 50, *, thread: str | None = None
    ) -> builtins.list[PastTurn]:
        """The records of the latest turns, of any `thread`, oldest first."""
        with self._open(user_id) as store:
            found = _recorded(store, StoredTurn.live, thread, count)
        return [_past(*turn) for turn in reversed(found)]

    def openings(self, user_id: str) -> builtins.list[PastTurn]:
        """The first turn of each thread, newest first."""
        with self._open(user_id) as store:
            mine = (
                StoredTurn.person == store.person.id,
                StoredTurn.live,
                StoredTurn.thread != "",
            )
            firsts = select(func.min(StoredTurn.number)).where(*mine).group_by(StoredTurn.thread)
            return [_past(*t) for t in _recorded(store, StoredTurn.number.in_(firsts), None, None)]

    def conversations(self, user_id: str, count: int | None = None) -> builtins.list[Heading]:
        """The latest, newest first. Each is a thread, or a day of the messages that have none."""
        with self._open(user_id) as store:
            return transcripts.headings(store, count)

    def conversation(
        self, user_id: str, turn: int | None = None, *, thread: str | None = None, span: int = 50
    ) -> Transcript:
        """What was said within `span` turns of this one, or of this thread's last."""
        with self._open(user_id) as store:
            return transcripts.transcript(store, turn, thread, span)

    def feedback(self, user_id: str, rating: float, *, turn: int | None = None) -> None:
        """Rate a reply from -1, unhelpful, to 1, helpful. By default, the latest."""
        if not -1 <= rating <= 1:
            raise InputError("A rating runs from -1, unhelpful, to 1, helpful.")
        with self._open(user_id) as store:
            stored, _ = _turn(store, turn)
            learning.rate(store, stored, rating, self._backend.settings.resolve_method())

    def clear_risk(self, user_id: str) -> None:
        """End the level of risk that is carried over from their earlier messages."""
        with self._open(user_id, known=True) as store:
            release_doubt(store)
            store.person.standing = None

    def referrals(self, year: int | None = None) -> dict[str, int]:
        """How many times help was offered, to anyone, by level."""
        counts = select(Referral.level, func.count()).where(
            Referral.day.startswith(str(year or ""))
        )
        with self._backend.store.session() as session:
            found = session.execute(counts.group_by(Referral.level)).all()
        return {"concern": 0, "crisis": 0} | dict(found)

    @contextmanager
    def _open(self, user_id: str, *, known: bool = False) -> Iterator[PersonStore]:
        """With `known`, a mistyped id is an error, since doing nothing would look like success."""
        user, shared = _user(user_id), self._backend.store
        in_doubt = known and not tokens.has_any(shared, user)
        with shared.open(str(person_key(user))) as store:
            if in_doubt and not store.is_known():
                raise NotFoundError(
                    f"Nothing was ever stored for {user!r}. Ids are exact, in letter case too."
                )
            yield store


def _user(user_id: str) -> str:
    if not (user := Context.of({"user_id": user_id}).user_id):
        raise InputError("Name the person, with a user id.")
    return user


def _their_time(store: PersonStore) -> datetime:
    """By the clock of their last message."""
    last = store.turns(StoredTurn.role == "user", newest=1)
    return datetime.now(timezone(timedelta(minutes=last[0].utc_offset)) if last else UTC)


def _day(given: date | str | None) -> date | None:
    try:
        return datetime.fromisoformat(str(given)).date() if given else None
    except ValueError:
        raise InputError(f"{given!r} is not a date. Write it like 2027-03-31.") from None


def _checked(text: str) -> str:
    if len(text) > MAX_MESSAGE_CHARACTERS:
        raise InputError(f"The text can have at most {MAX_MESSAGE_CHARACTERS:,} characters.")
    return masked(storable(text).strip())


def _entry(store: PersonStore, memory_id: str) -> Entry:
    if (entry := store.entry(storable(memory_id).strip().lower())) is None:
        raise NotFoundError(f"This person has no memory with the id {memory_id}.")
    return entry


def _turn(
    store: PersonStore, number: int | None, thread: str | None = None
) -> tuple[StoredTurn, TurnRecord]:
    which = StoredTurn.live if number is None else StoredTurn.number == number
    if found := _recorded(store, which, thread, 1):
        return found[0]
    if number is None:
        raise NotFoundError("This person has no recorded turns.")
    raise NotFoundError(f"There is no record of turn {number}. The last is {store.person.turns}.")


def _recorded(
    store: PersonStore, which: Condition, thread: str | None, count: int | None
) -> list[tuple[StoredTurn, TurnRecord]]:
    within = [StoredTurn.thread == thread] if thread else []
    turns = store.turns(which, *within, StoredTurn.record.is_not(None), newest=count)
    return [(turn, turn.record) for turn in turns if turn.record]


def _past(stored: StoredTurn, record: TurnRecord) -> PastTurn:
    return {
        "turn": stored.number,
        "time": stored.time.isoformat(),
        "thread": stored.thread,
        "message": stored.message,
        "rating": stored.utility if stored.rated else None,
        **record,
    }
