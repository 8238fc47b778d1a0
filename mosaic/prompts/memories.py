"""Memories as a prompt shows them: dated, and in the person's own words."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date, datetime
from typing import Any

from mosaic.state import Episode, Exchange, Fact, State
from mosaic.text.dates import ago, day_of, named_day
from mosaic.text.days import TOMORROW
from mosaic.text.masking import masked

THEIR_WORDS = ("episode", "fact")


@dataclass(frozen=True)
class Recollection:
    id: str
    kind: str
    text: str
    time: datetime | None
    now: datetime
    theirs: bool = True
    """Whether the words are the person's own, and not a note about them."""
    meant: date | None = None
    """The day that it refers to."""

    @classmethod
    def of(cls, memory: Fact, now: datetime) -> "Recollection":
        time = (
            datetime.fromisoformat(memory["time"]).astimezone(now.tzinfo)
            if memory["time"]
            else None
        )
        meant = date.fromisoformat(memory["when"]) if "when" in memory else None
        theirs = memory.get("author", "person") == "person"
        return cls(memory["id"], memory["kind"], masked(memory["text"]), time, now, theirs, meant)

    def __str__(self) -> str:
        return self.text

    @property
    def when(self) -> str:
        """Such as "last week"."""
        return ago(self.time, self.now) if self.time else "earlier"

    @property
    def day(self) -> str:
        """Such as "Tue 6 Oct 2026 (88 days ago)"."""
        return day_of(self.time, self.now) if self.time else "Undated"

    @property
    def falls(self) -> str:
        """Such as "That was yesterday, Tuesday 6 October.", so that no model has to count."""
        if self.meant is None or (self.time and self.meant == self.time.date()):
            return ""
        verb = "was" if self.meant < self.now.date() else "is"
        return f"That {verb} {named_day(self.meant, self.now.date())}."

    def as_of_today(self) -> "Recollection":
        """A small model repeats an old "tomorrow", whatever date it is shown beside it."""
        age = (self.now.date() - self.time.date()).days if self.time else 0
        if age < 1:
            return self
        day = {1: "today", 2: "yesterday"}.get(age, "the next day")
        return replace(self, text=TOMORROW.sub(day, self.text))


def recalled_in(state: State) -> list[Fact]:
    """The turn's episodes, the closest first, and then its facts."""
    episodes = sorted(state["episodes"], key=_closeness, reverse=True)
    return [*map(_as_fact, episodes), *state["facts"]]


def _as_fact(episode: Episode) -> Fact:
    told: Fact = {
        "id": episode["id"],
        "text": episode["situation"],
        "kind": "episode",
        "time": episode["time"],
    }
    return told | {"when": episode["when"]} if "when" in episode else told


def to_quote(memories: Sequence[Recollection], thread: Sequence[Exchange]) -> list[Recollection]:
    """Their words, without those that the thread or a longer memory shows anyway."""
    dated = "\0".join(past["message"] for past in thread if "time" in past)
    undated = "\0".join(past["message"] for past in thread if "time" not in past)
    episodes: dict[datetime | None, str] = {}
    for memory in memories:
        if memory.kind == "episode":
            episodes[memory.time] = f"{episodes.get(memory.time, '')}\0{memory.text}"

    def is_shown(memory: Recollection) -> bool:
        in_thread = memory.text in dated or (
            memory.when == "earlier today" and memory.text in undated
        )
        return in_thread or (memory.kind == "fact" and memory.text in episodes.get(memory.time, ""))

    return [memory for memory in memories if memory.kind in THEIR_WORDS and not is_shown(memory)]


def oldest_first(memories: Iterable[Recollection]) -> list[Recollection]:
    """Those of one moment, as in an import with no times, are ranked newest first."""
    return sorted(memories, key=lambda memory: memory.time or memory.now, reverse=True)[::-1]


def with_days(thread: Sequence[Exchange], now: datetime) -> Iterator[dict[str, Any]]:
    """A thread that began before today gets a `day` wherever the date changes."""
    last = day_of(now, now)
    for past in thread:
        day = day_of(datetime.fromisoformat(past["time"]), now) if "time" in past else last
        yield {**past, "day": day} if day != last else dict(past)
        last = day


def _closeness(episode: Episode) -> float:
    """Eq. 6 also rewards a like mood, which is no reason to speak of a memory first."""
    return episode["parts"]["similarities"]["situation"] if "parts" in episode else 1
