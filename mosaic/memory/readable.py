"""Everything about a person as one web page, for them to read, print or keep."""

from datetime import date, datetime, timedelta, timezone

import jinja2

from mosaic.memory import transcripts, views
from mosaic.memory.store.person import PersonStore
from mosaic.memory.store.records import DERIVED, Entry, StoredTurn
from mosaic.state import Topic

HEADINGS: dict[Topic, str] = {
    "person": "You and your people",
    "circumstance": "Your circumstances",
    "health": "Your health",
    "goal": "Your goals",
    "preference": "Your likes and wishes",
    "event": "Events",
    "pattern": "Patterns",
}

_PAGES = jinja2.Environment(
    loader=jinja2.PackageLoader("mosaic.memory", ""),
    autoescape=True,
    trim_blocks=True,
    undefined=jinja2.StrictUndefined,
)


def as_a_page(store: PersonStore, today: date) -> str:
    known = views.about(store)["facts"]
    outdated = store.find(Entry.kind == "fact", Entry.superseded_by.is_not(None))
    sections = {HEADINGS[topic]: facts for topic, facts in known.items()}
    for heading, entries in (
        ("What comes up often", store.find(Entry.kind.in_(DERIVED))),
        ("No longer true", outdated),
    ):
        sections[heading] = [views.item_of(entry) for entry in reversed(entries)]
    return _PAGES.get_template("readable.html").render(
        today=today,
        sections=sections,
        moods=views.moods(store, None),
        conversations=[*transcripts.every_conversation(store)],
        day=_day,
        their_time=_their_time,
    )


def _day(when: date | str) -> str:
    day = datetime.fromisoformat(str(when))
    return f"{day.day} {day:%B %Y}"


def _their_time(turn: StoredTurn) -> str:
    return f"{turn.time.astimezone(timezone(timedelta(minutes=turn.utc_offset))):%H:%M}"
