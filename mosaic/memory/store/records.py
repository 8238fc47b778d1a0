"""The tables. SQL is the record of everything; the search index can always be rebuilt from it."""

from datetime import UTC, date, datetime, timedelta
from typing import Any, Literal

from sqlalchemy import JSON, DateTime, Dialect, Index, String, TypeDecorator
from sqlalchemy.orm import DeclarativeBase, Mapped, MappedAsDataclass, mapped_column

from mosaic.state import (
    EMOTIONS,
    Author,
    CarriedRisk,
    Dimensions,
    Emotion,
    Fact,
    Keywords,
    PromptMessage,
    Tier,
    Topic,
    TurnRecord,
)

# The kinds of entry that rest on many messages.
DERIVED = ("theme", "support")

ReadBy = Literal["reader", "model", "app"]


def local_day(time: datetime, utc_offset: int) -> date:
    return (time.astimezone(UTC) + timedelta(minutes=utc_offset)).date()


def offset_of(time: datetime) -> int:
    return (time.utcoffset() or timedelta()) // timedelta(minutes=1)


class UtcTime(TypeDecorator[datetime]):
    """SQLite drops time zones."""

    impl = DateTime
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.astimezone(UTC).replace(tzinfo=None)

    def process_result_value(self, value: Any, dialect: Dialect) -> datetime | None:
        return value.replace(tzinfo=UTC) if value else None


class Row(MappedAsDataclass, DeclarativeBase, kw_only=True, eq=False):
    type_annotation_map = {  # noqa: RUF012
        datetime: UtcTime,
        **dict.fromkeys(
            (Dimensions, Keywords, CarriedRisk, TurnRecord, list[str]), JSON(none_as_null=True)
        ),
    }


class Format(Row):
    __tablename__ = "format"

    version: Mapped[int] = mapped_column(primary_key=True)


class Person(Row):
    """What belongs to a person across all of their threads."""

    __tablename__ = "people"

    id: Mapped[str] = mapped_column(primary_key=True)
    turns: Mapped[int] = mapped_column(default=0)
    weights: Mapped[Dimensions | None] = mapped_column(default=None)
    standing: Mapped[CarriedRisk | None] = mapped_column(default=None)
    disclosed: Mapped[datetime | None] = mapped_column(default=None)
    embedding_model: Mapped[str | None] = mapped_column(default=None)
    """What their index was built with. None means that it must be rebuilt."""
    erasing: Mapped[bool] = mapped_column(default=False)
    """Set with a deletion and cleared once the disk is scrubbed, so a crash cannot skip that."""
    erasures: Mapped[int] = mapped_column(default=0)
    """How many times anything of theirs was forgotten or edited."""


class Thread(Row):
    __tablename__ = "threads"

    id: Mapped[str] = mapped_column(primary_key=True)
    person: Mapped[str] = mapped_column(index=True)
    checkpoint_id: Mapped[str | None] = mapped_column(default="")
    """Its id in our own checkpointer, or empty. None, from before format 4, means not known."""


class StoredTurn(Row):
    """A message, and the reply to it if we gave one."""

    __tablename__ = "turns"
    __table_args__ = (
        Index("turns_in_order", "person", "number"),
        Index("turns_of_thread", "person", "thread", "number"),
        Index("turns_of_message", "person", "message_id"),
    )

    id: Mapped[str] = mapped_column(primary_key=True)
    person: Mapped[str]
    number: Mapped[int]
    time: Mapped[datetime]
    message: Mapped[str]
    message_id: Mapped[str]
    role: Mapped[str] = mapped_column(default="user")
    speaker: Mapped[str | None] = mapped_column(default=None)
    thread: Mapped[str | None] = mapped_column(default=None)
    parent: Mapped[str | None] = mapped_column(default=None, index=True)
    anchor: Mapped[str | None] = mapped_column(default=None, index=True)
    """Turns with one anchor are versions of each other."""
    live: Mapped[bool] = mapped_column(default=True)
    reply_id: Mapped[str | None] = mapped_column(default=None)
    record: Mapped[TurnRecord | None] = mapped_column(default=None)
    utility: Mapped[float | None] = mapped_column(default=None)
    """How well the reply went, from -1 to 1."""
    rated: Mapped[bool] = mapped_column(default=False)
    utc_offset: Mapped[int] = mapped_column(default=0)
    """Of the person's clock, in minutes."""
    read_by: Mapped[ReadBy | None] = mapped_column(String, default=None)
    """Who last looked for facts in it."""
    sources: Mapped[str | None] = mapped_column(default=None)
    """The marks of the messages that its reply was made from. None, where nobody noted them."""
    amended: Mapped[bool] = mapped_column(default=False)
    """Forgetting or an edit has changed it, so a client's copy is out of date."""

    @property
    def reply(self) -> str:
        return self.record["reply"] if self.record else ""

    @property
    def day(self) -> date:
        return local_day(self.time, self.utc_offset)

    @property
    def at_risk(self) -> bool:
        """What they plan at such a time is nothing to ask about cheerfully."""
        return self.record is not None and self.record["risk"]["level"] != "none"


class StoredPrompt(Row):
    """What a recent reply was written from. Any erasure takes all of the person's."""

    __tablename__ = "prompts"

    turn: Mapped[str] = mapped_column(primary_key=True)
    person: Mapped[str] = mapped_column(index=True)
    time: Mapped[datetime]
    messages: Mapped[list[PromptMessage]] = mapped_column(JSON)


class Entry(Row):
    """One memory, in any tier."""

    __tablename__ = "entries"
    __table_args__ = (
        Index("entries_in_order", "person", "tier", "number"),
        Index("entries_to_index", "person", "indexed"),
    )

    id: Mapped[str] = mapped_column(primary_key=True)
    person: Mapped[str]
    tier: Mapped[Tier]
    kind: Mapped[str]
    """`feeling`; `fact`, `support` or `theme`; `episode`, or someone else's imported `reply`."""
    text: Mapped[str]
    terms: Mapped[str]
    """The text's stems, with a space on either side of each."""
    turn: Mapped[str] = mapped_column(index=True)
    number: Mapped[int]
    time: Mapped[datetime]
    source_ids: Mapped[list[str]]
    speaker: Mapped[str | None] = mapped_column(default=None)
    keywords: Mapped[Keywords | None] = mapped_column(default=None)
    """None until an imported message has been read for feeling and risk."""
    intensity: Mapped[float] = mapped_column(default=0.0)
    trajectory: Mapped[str] = mapped_column(default="")
    coping: Mapped[str] = mapped_column(default="")
    outcome: Mapped[str | None] = mapped_column(default=None)
    sensitive: Mapped[bool] = mapped_column(default=False)
    """It shows risk, so it is never brought up in a reply."""
    superseded_by: Mapped[str | None] = mapped_column(default=None)
    merged_into: Mapped[str | None] = mapped_column(default=None)
    live: Mapped[bool] = mapped_column(default=True)
    indexed: Mapped[bool] = mapped_column(default=False)
    consolidated: Mapped[bool] = mapped_column(default=False)
    meaning: Mapped[bytes | None] = mapped_column(default=None, repr=False)
    """None until it is first needed. A change of `MEANING_MODEL` must clear it."""
    link: Mapped[bytes | None] = mapped_column(default=None, repr=False)
    """The reader's vector. A new reader must clear it."""
    importance: Mapped[float] = mapped_column(default=0.0)
    topic: Mapped[Topic | None] = mapped_column(String, default=None)
    about: Mapped[str | None] = mapped_column(default=None)
    when: Mapped[date | None] = mapped_column(default=None)
    author: Mapped[Author] = mapped_column(String, default="person")
    quote: Mapped[str | None] = mapped_column(default=None)
    """The words that it rests on, where it is not itself a part of one message."""
    pinned: Mapped[bool] = mapped_column(default=False)
    """It was pinned as it was written: a wish of theirs, or an app's fact."""
    chosen: Mapped[bool] = mapped_column(default=False)
    """Someone picked it out afterwards, and pinned it."""
    awaited: Mapped[bool] = mapped_column(default=False)
    """It was still to come when they told it."""
    raised: Mapped[date | None] = mapped_column(default=None)
    """The day on which it last came up."""
    asks: Mapped[bool] = mapped_column(default=False)
    """It only asks something of memory, so it is never recalled."""
    muted_by: Mapped[str | None] = mapped_column(default=None)
    """The turn that asked us to stop bringing it up or, if none did, the one that tells it."""

    def as_fact(self) -> Fact:
        fact: Fact = {
            "id": self.id,
            "text": self.text,
            "kind": self.kind,
            "time": self.time.isoformat(),
            "author": self.author,
        }
        return fact | {"when": self.when.isoformat()} if self.when else fact

    @property
    def is_pinned(self) -> bool:
        return self.pinned or self.chosen

    @property
    def is_settled(self) -> bool:
        """Someone wrote or chose this very fact, so no later reading takes its place."""
        return self.author == "app" or self.chosen

    @property
    def emotion(self) -> Emotion:
        return next((e for e in EMOTIONS if self.trajectory.startswith(e)), "neutral")


class Tombstone(Row):
    """A digest of something forgotten, so that a resent history does not bring it back."""

    __tablename__ = "tombstones"

    id: Mapped[str] = mapped_column(primary_key=True)
    person: Mapped[str] = mapped_column(index=True)
    blanket: Mapped[bool]
    """Left by forgetting everything, which a deliberate import may undo."""


class Token(Row):
    """A bearer token's hash. With no user, it is a service's."""

    __tablename__ = "tokens"

    id: Mapped[str] = mapped_column(primary_key=True)
    hash: Mapped[str] = mapped_column(unique=True)
    user_id: Mapped[str | None]
    issued: Mapped[datetime]
    expires: Mapped[datetime | None]


class Referral(Row):
    """That help was offered. It holds no person and no content."""

    __tablename__ = "referrals"

    id: Mapped[int] = mapped_column(primary_key=True, init=False)
    day: Mapped[str]
    level: Mapped[str]


PERSONAL = [
    Row.metadata.tables[row.__tablename__]
    for row in (Person, StoredTurn, StoredPrompt, Entry, Tombstone)
]
SHARED = [table for table in Row.metadata.tables.values() if table not in PERSONAL]
