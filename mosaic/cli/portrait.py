"""What is known of a person, and their moods, for people to read."""

from collections.abc import Sequence
from textwrap import shorten

from mosaic.cli.render import Record, memory_line

_HALF = 8  # characters, on either side of the axis


def about(known: Record) -> str:
    parts = [
        "\n".join([topic.capitalize(), *(f"  {memory_line(fact)}" for fact in facts)])
        for topic, facts in known["facts"].items()
    ]
    people = [", ".join(filter(None, (who["name"], who["relation"]))) for who in known["people"]]
    return "\n\n".join(parts + ["\n  ".join(["In their life", *people])] * bool(people))


def moods(days: Sequence[Record]) -> str:
    return "\n".join(
        f"{day['day']}  {_bar(day['wellbeing'])}  {day['feeling']:<13}"
        f"{shorten(day['about'] or '', 50, placeholder='…')}".rstrip()
        for day in days
    )


def _bar(wellbeing: float) -> str:
    bar = "█" * round(abs(wellbeing) * _HALF)
    low, high = (bar, "") if wellbeing < 0 else ("", bar)
    return f"{low:>{_HALF}}│{high:<{_HALF}}"
