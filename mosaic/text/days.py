"""The day that "tomorrow", "on Friday" or "the 14th" meant, and the days of "next week"."""

import calendar
import re
from collections.abc import Callable
from datetime import date, timedelta

from dateutil.relativedelta import relativedelta

from mosaic.text.sentences import plain

_COUNTS = {"a": 1, "a couple of": 2, "a few": 3} | {
    word: number
    for number, word in enumerate("one two three four five six seven eight nine ten".split(), 1)  # noqa: SIM905
}
_DAYS_IN = {"day": 1, "sleep": 1, "week": 7, "fortnight": 14, "month": 30}
_WEEKDAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
_MONTHS = tuple(name[:3].lower() for name in calendar.month_name[1:])

_SPAN = rf"(?P<count>\d{{1,3}}|{'|'.join(_COUNTS)}) (?P<unit>{'|'.join(_DAYS_IN)})s?"
_WEEKDAY = r"(?:mon|tues|wednes|thurs|fri|satur|sun)day|tues|weds|thurs?|fri"
_MONTH = (
    rf"(?P<month>{'|'.join(calendar.month_name[1:]).lower()}|jan|feb|apr|aug|sept?|oct|nov|dec)"
)
_NTH = r"(?P<day>3[01]|[12]\d|0?[1-9])"
_TOMORROW = r"tomorrow|tomorow|tmrw?|tomoz|tomo|2moro"
TOMORROW = re.compile(rf"(?<!after )\b(?:{_TOMORROW})\b", re.IGNORECASE)
_NAMED = {
    rf"day after (?:{_TOMORROW})|pasado mañana|après-demain|übermorgen|dopodomani": 2,
    "day before yesterday": -2,
    rf"{_TOMORROW}|(?<!la )(?<!esta )mañana|demain|(?<!heute )(?<!guten )morgen|amanhã|domani"
    "|jutro|завтра": 1,
    "yesterday|last night|ayer|gestern|ontem|ieri|wczoraj|вчера": -1,
    "next week": 7,
    "last week": -7,
}
_TODAY = r"today|tonight|tonite|this (?:morning|afternoon|evening|arvo)|hoy|heute|hoje|oggi"
_SOME_DAY = rf"(?:{_WEEKDAY}|weekend)\b"
_HABIT = re.compile(
    rf"\b(?:every|each)(?: other| single)? {_SOME_DAY}(?:(?:,| and| or| n| &)+ {_SOME_DAY})*"
)

_STRETCH = re.compile(
    rf"\b(?:(?:next|coming) (?:(?P<count>\d{{1,3}}|{'|'.join(_COUNTS)}|few|couple(?: of)?) )?"
    r"(?P<unit>(?:day|week|month)s|fortnight)"
    r"|(?P<which>this(?: coming)?|next|coming|the|my) (?P<period>weekend|week|month)"
    rf"|in {_MONTH}(?! (?:the )?\d)|soon)\b"
)
_SOON = timedelta(14)
_PAST = re.compile(r"\b(?:last|yesterday|ago|back)\b")

Reading = Callable[[re.Match[str], date, bool], date]
Days = tuple[date, date]  # the first and the last


def day_meant(text: str, said: date, *, ahead: bool) -> date | None:
    """The first day that the text names on that side of `said`. Weeks and months are rough."""
    rest, found = _HABIT.sub("", plain(text)), []
    for pattern, read in _READINGS:
        for match in pattern.finditer(rest):
            found.append((match.start(), read(match, said, ahead)))
        rest = pattern.sub(lambda match: " " * len(match[0]), rest)
    days = [day for _, day in sorted(found) if (day >= said if ahead else day <= said)]
    # In "heard today that it's on Friday", today is not the day.
    return next((day for day in days if day != said), days[0] if days else None)


def days_ahead(text: str, today: date) -> Days | None:
    """All the days to come that the text names, as "tomorrow and the rest of the week" does."""
    days = [day for match in _STRETCH.finditer(plain(text)) for day in _stretch(match, today)]
    if day := day_meant(_STRETCH.sub(" ", plain(text)), today, ahead=True):
        days.append(day)
    return (max(min(days), today), max(days)) if days else None


def without_days(text: str) -> str:
    """Lower-case text, less the words that name days to come."""
    for pattern in (_STRETCH, *(pattern for pattern, _ in _READINGS)):
        text = pattern.sub(lambda match: match[0] if _PAST.search(match[0]) else "", text)
    return text


def _stretch(match: re.Match[str], today: date) -> Days:
    if unit := match["unit"]:
        count = match["count"] or ("one" if unit == "fortnight" else "few")
        number = int(count) if count.isdigit() else _COUNTS.get(count, 3 if count == "few" else 2)
        return today, today + timedelta(number * _DAYS_IN[unit.removesuffix("s")])
    following = match["which"] == "next"
    if match["month"] or match["period"] == "month":
        named = match["month"] and _MONTHS.index(match["month"][:3]) + 1
        months = (named - today.month) % 12 if named else int(following)
        first = today + relativedelta(months=months, day=1)
        return first, first + relativedelta(day=31)
    sunday = today + timedelta(6 - today.weekday() + 7 * following)
    if match["period"] == "weekend":
        return sunday - timedelta(1), sunday
    if match["period"] == "week":
        # At the weekend, "this week" takes in the one that is about to start.
        spent = not following and today.weekday() >= calendar.SATURDAY
        return sunday - timedelta(6), sunday + timedelta(7 * spent)
    return today, today + _SOON


def _span(match: re.Match[str]) -> timedelta:
    return timedelta((_COUNTS.get(match["count"]) or int(match["count"])) * _DAYS_IN[match["unit"]])


def _weekday(name: str, said: date, *, ahead: bool) -> date:
    gap = _WEEKDAYS.index(name[:3]) - said.weekday()
    return said + timedelta(gap % 7 or 7) if ahead else said - timedelta(-gap % 7 or 7)


def _named_weekday(match: re.Match[str], said: date, ahead: bool) -> date:
    which, name = match["which"], match["name"].replace("weekend", "sat")
    day = _weekday(name, said, ahead=which == "next" or (ahead and which != "last"))
    this_week = day.isocalendar().week == said.isocalendar().week
    return day + timedelta(7) if this_week and (which == "next" or match["later"]) else day


def _span_from(match: re.Match[str], said: date, ahead: bool) -> date:
    start = match["start"]
    if start[:3] in _WEEKDAYS:
        return _weekday(start, said, ahead=True) + _span(match)
    return said + timedelta(start not in ("today", "now")) + _span(match)


def _calendar_day(match: re.Match[str], said: date, ahead: bool) -> date:
    parts = match.groupdict()
    month = _MONTHS.index(parts["month"][:3]) + 1 if "month" in parts else None
    fixed = relativedelta(month=month, day=int(parts["day"]))
    if parts.get("year"):
        return said + fixed + relativedelta(year=int(parts["year"]))
    if (day := said + fixed) == said or (day > said) == ahead:
        return day
    step = relativedelta(years=1) if month else relativedelta(months=1)
    return said + step * (1 if ahead else -1) + fixed


def _after(days: int) -> Reading:
    return lambda match, said, ahead: said + timedelta(days)


_WHICH_WEEKDAY = rf"(?:(?P<which>next|last) )?(?P<name>{_WEEKDAY}|weekend)(?P<later> next week)?"
_YEAR = r"(?:,? (?P<year>(?:19|20)\d\d))?"
# The longer forms come first, and take their words away from the shorter.
_FORMS: dict[str, Reading] = {
    rf"{_NTH}(?:st|nd|rd|th)? (?:of )?{_MONTH}{_YEAR}": _calendar_day,
    rf"{_MONTH} (?:the )?{_NTH}(?:st|nd|rd|th)?{_YEAR}": _calendar_day,
    rf"(?:(?:{_WEEKDAY}) )?the {_NTH}(?:st|nd|rd|th)(?! (?:time|floor|grade|year))": _calendar_day,
    rf"{_SPAN} (?:from |on )?(?P<start>today|now|{_TOMORROW}|{_WEEKDAY})": _span_from,
    rf"(?:in|within) (?:like |about |just )?{_SPAN}": lambda m, said, _: said + _span(m),
    rf"{_SPAN} (?:to go|away|out|left|till|until)": lambda m, said, _: said + _span(m),
    rf"{_SPAN} (?:ago|back)": lambda m, said, _: said - _span(m),
    _WHICH_WEEKDAY: _named_weekday,
    **{words: _after(days) for words, days in _NAMED.items()},
    _TODAY: _after(0),
}
_READINGS = [(re.compile(rf"\b(?:{form})\b"), read) for form, read in _FORMS.items()]
