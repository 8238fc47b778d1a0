"""WhatsApp's exported chat, from iOS or Android, in the phone's language and local time."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from itertools import pairwise

from mosaic.errors import AmbiguousError, InputError
from mosaic.memory.importers.formats.chats import Chat, Line

_APPS_OWN = "\u200e"  # iOS puts it before whatever WhatsApp wrote, in any language
_MARKS = re.compile("[\u200e\u200f\u202a-\u202e\u2066-\u2069]")
_HALF = r"[ap]\.?\s?m\.?|[上下]午|午[前後]|오[전후]"
_AFTERNOON = ("p", "下午", "午後", "오후")
_HEADER = re.compile(
    r"^[\u200e\u200f]?\[?(?P<a>\d{1,4})(?P<mark>[./-]) ?(?P<b>\d\d?)[./-] ?(?P<c>\d{1,4})\.?,?\s"
    rf"(?:(?P<before>{_HALF})\s?|\w{{1,3}} )?(?P<hour>\d\d?)[:.](?P<minute>\d\d)"
    rf"(?:[:.](?P<second>\d\d))?(?:\s?(?P<after>{_HALF}))?(?:\]\s|\s[-–]\s|: )",
    re.MULTILINE | re.IGNORECASE,
)
_SENDER = re.compile(r'(?:~\s)?([^:\n"“]{1,80}): (.*)', re.DOTALL)
_NOT_SAID = re.compile(
    r"<[^<>\n]{1,80}>|null|POLL:\n.*|location: https://\S+"
    r"|(?:This message was deleted|You deleted this message|Diese Nachricht wurde gelöscht"
    r"|Du hast diese Nachricht gelöscht|Se eliminó este mensaje|Eliminaste este mensaje"
    r"|Ce message a été supprimé|Vous avez supprimé ce message|(?:Esta m|M)ensagem (?:foi )?apagada"
    r"|Missed (?:voice|video) call)\.?",
    re.DOTALL,
)
_FILE = re.compile(r"[^\n]{1,200}\.\w{2,5} (?:\([^()\n]{1,30}\)$|• \u200e.*)", re.MULTILINE)
_EDITED = re.compile(
    r" <[^\W\d_][^<>\n]{1,30} [^<>\n]{1,20}(?:edited|bearbeitet|modifié|editada|mensaje)\.?>$"
)
_FAR_LONGER = 10  # times the span, when the days of one month are read as months


def recognises(text: str) -> bool:
    return not text.lstrip().startswith("{") and bool(
        _HEADER.search(text[:2000].replace("\xa0", " "))
    )


def read(text: str, day_first: bool | None) -> Iterator[Chat]:
    text = text.replace("\xa0", " ")
    headers = [*_HEADER.finditer(text)]
    ends = [*(header.start() for header in headers[1:]), len(text)]
    lines = []
    for header, end, time in zip(headers, ends, _times(headers, day_first), strict=True):
        if sent := _SENDER.match(text[header.end() : end]):  # Android's notices have no sender
            lines.append(Line("user", _said(sent[2]), time, name=_MARKS.sub("", sent[1]).strip()))
    yield Chat(lines)


def _said(body: str) -> str:
    if file := _FILE.match(body):
        body = body[file.end() :]  # a caption may follow
    said = _EDITED.sub("", _MARKS.sub("", body.partition(_APPS_OWN)[0]).strip())
    return "" if _NOT_SAID.fullmatch(said) else said


def _times(headers: Sequence[re.Match[str]], day_first: bool | None) -> list[datetime]:
    """The file has one order of day and month, which its dates together mostly give away."""
    if day_first is None and headers[0]["mark"] == ".":
        day_first = True  # no country writes the month first with dots
    readings: list[list[datetime]] = []
    for order in (True, False) if day_first is None else (day_first,):
        with suppress(ValueError):
            readings.append([_time(header, day_first=order) for header in headers])
    if not readings:
        raise InputError("Its dates are not all real ones, in one order of day and month.")
    best, *others = sorted(readings, key=lambda times: (_faults(times), _span(times)))
    for other in others:
        in_doubt = _faults(other) == _faults(best) and _span(other) <= _FAR_LONGER * _span(best)
        if in_doubt and other != best:
            date = "/".join(headers[0].group("a", "b", "c"))
            raise AmbiguousError(
                f"Its dates, such as {date}, could have the day or the month first. "
                "Say which, with --day-first or --month-first.",
                "day_first",
                (True, False),
            )
    return best


def _time(header: re.Match[str], *, day_first: bool) -> datetime:
    a, b, c, hour, minute = map(int, header.group("a", "b", "c", "hour", "minute"))
    year, month, day = (a, b, c) if a > 31 else (c, b, a) if day_first else (c, a, b)
    if half := (header["before"] or header["after"] or "").lower():
        hour = hour % 12 + 12 * half.startswith(_AFTERNOON)
    year += 2000 * (year < 100)
    return datetime(year, month, day, hour, minute, int(header["second"] or 0), tzinfo=UTC)


def _faults(times: list[datetime]) -> int:
    day = timedelta(days=1)  # a phone changes zones
    backwards = sum(later < earlier - day for earlier, later in pairwise(times))
    return backwards + (max(times) > datetime.now(UTC) + day)


def _span(times: list[datetime]) -> int:
    return (max(times).date() - min(times).date()).days
