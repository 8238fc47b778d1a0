"""A time as users and their programs write it. One that could mean two things is refused."""

import re
from datetime import UTC, datetime
from typing import Any

from dateutil import parser, tz

_UNIX = re.compile(r"(?:\d{9,10}|1\d{11}|\d{13})(?:\.\d*)?")  # seconds or milliseconds
# dateutil takes "GMT+2" as POSIX does, for two hours behind. Everyone else means ahead.
_BEFORE_AN_OFFSET = re.compile(r"(?<=:\d\d) ?(?:[A-Z]{3,4}) ?(?=[+-]\d)|\b(?:GMT|UTC) ?(?=[+-]\d)")
_ZONES_NAME = re.compile(r"(?<=\d\d) \([^()]+\)$")  # as JavaScript adds after the offset
_HOURS_AHEAD = {"UTC": 0, "GMT": 0, "Z": 0, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "JST": 9}
_HOURS_AHEAD |= {"EST": -5, "EDT": -4, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7}


def read_time(value: Any) -> datetime | None:
    """With no zone, it is UTC."""
    if isinstance(value, datetime) and value.tzinfo and 1900 <= value.year < 3000:
        return value
    if value is None or not (written := str(value).strip()):
        return None
    try:
        first, second = _readings(written)
    except LookupError as zone:
        raise ValueError(f"the zone {zone} is unknown or ambiguous; write it like +02:00") from None
    except (ValueError, OverflowError):
        raise ValueError(f"{value!r} is not a time; write it like 2024-03-31T18:00:00") from None
    if not 1900 <= first.year < 3000:
        raise ValueError(f"{value!r} is not a plausible time")
    if first != second:
        raise ValueError(f"{value!r} could be more than one date; write it like 2024-03-31")
    return first if first.tzinfo else first.replace(tzinfo=UTC)


def _readings(written: str) -> tuple[datetime, datetime]:
    """Two defaults that differ show up a missing part; two day orders, an ambiguous date."""
    if _UNIX.fullmatch(written):
        time = datetime.fromtimestamp(float(written) / (1000 if float(written) > 1e11 else 1), UTC)
        return time, time
    if re.search(r"[+-]\d\d:?\d\d \(", written):
        written = _ZONES_NAME.sub("", written)
    written, day_first = _BEFORE_AN_OFFSET.sub(" ", written), not re.match(r"\d{4}", written)
    return (
        parser.parse(written, default=datetime(2000, 1, 1), tzinfos=_zone),  # noqa: DTZ001
        parser.parse(written, default=datetime(2001, 3, 1), dayfirst=day_first, tzinfos=_zone),  # noqa: DTZ001
    )


def _zone(name: str | None, offset: int | None) -> Any:
    if offset is None and name:
        offset = 3600 * _HOURS_AHEAD[name]
    if offset and abs(offset) > 14 * 3600:
        raise ValueError(offset)
    return None if offset is None else tz.tzoffset(None, offset)
