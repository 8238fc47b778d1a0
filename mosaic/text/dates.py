"""Time as people speak of it."""

import calendar
import re
from collections.abc import Callable
from datetime import date, datetime, timedelta

import humanize

_MONTHS = {name.lower(): number for number, name in enumerate(calendar.month_name) if name}
# "May" and "march" are months only when capitalised in mid-sentence, or after a preposition.
_MONTH = re.compile(
    rf"\b(?:(?i:in|of|last|since|during|early|late)\s|\d\w{{0,2}}\s|(?<=\w\s)(?=[A-Z]))"
    rf"(?i:({'|'.join(_MONTHS)}))\b"
)
_YEAR = re.compile(r"\b(?:19|20)\d\d\b")
_DAYS_BACK = {
    "yesterday": (1, 1),
    "last night": (0, 1),
    "the other day": (1, 7),
    "last weekend": (1, 9),
    "last week": (3, 14),
    "weeks ago": (10, 45),
    "last month": (14, 62),
    "months ago": (45, 330),
    "last year": (120, 730),
}


def period_named(text: str, today: date) -> Callable[[date], bool] | None:
    """A test for whether a day falls in the time that the text speaks of, if it speaks of one."""
    months = {_MONTHS[name.lower()] for name in _MONTH.findall(text)}
    years = set(map(int, _YEAR.findall(text)))
    if months or years:
        return lambda day: (
            day.month in (months or {day.month}) and day.year in (years or {day.year})
        )
    for phrase, (least, most) in _DAYS_BACK.items():
        if phrase in text.lower():
            return lambda day: least <= (today - day).days <= most
    return None


def ago(then: datetime, now: datetime) -> str:
    """When `then` was, by the calendar of `now`'s time zone."""
    days = (now.date() - then.astimezone(now.tzinfo).date()).days
    if days <= 1:
        return "yesterday" if days == 1 else "earlier today"
    if 7 <= days < 30:
        return "last week" if days < 14 else f"{days // 7} weeks ago"
    return humanize.naturaltime(timedelta(days=days))


def day_of(then: datetime, now: datetime) -> str:
    """The date and its exact distance, so that a model can work out what "tomorrow" meant."""
    day = then.astimezone(now.tzinfo).date()
    days = (now.date() - day).days
    distance = {0: "today", 1: "yesterday"}.get(days, f"{days} days ago")
    return f"{day:%a} {day.day} {day:%b %Y}" + (f" ({distance})" if days >= 0 else "")


def named_day(day: date, today: date) -> str:
    days = (day - today).days
    far = f"in {days} days" if days > 0 else f"{-days} days ago"
    distance = {-1: "yesterday", 0: "today", 1: "tomorrow"}.get(days, far)
    return f"{distance}, {day:%A} {day.day} {day:%B}"


def date_and_time(now: datetime, *, theirs: bool) -> str:
    zone = "their local time" if theirs else f"UTC{now:%z}; they may be in another time zone"
    return f"{now:%A} {now.day} {now:%B %Y, %H:%M} ({zone})"
