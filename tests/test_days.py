"""Days as people name them, and secrets as they type them."""

from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mosaic.text.days import day_meant, days_ahead
from mosaic.text.masking import masked

WEDNESDAY = date(2027, 1, 27)


@pytest.mark.parametrize(
    ("text", "day"),
    [
        ("Interview TOMORROW", "01-28"),
        ("day after tmrw", "01-29"),
        ("mediation is in 3 days", "01-30"),
        ("live, in two days' time", "01-29"),
        ("my panel is a week from today", "02-03"),
        ("a week on Friday", "02-05"),
        ("heard today that the scan's on friday", "01-29"),
        ("wednesday", "02-03"),
        ("next Friday", "02-05"),
        ("next Monday", "02-01"),
        ("thursday next week", "02-04"),
        ("biopsy on the 14th", "02-14"),
        ("it's March 3rd", "03-03"),
        ("4 sleeps to go", "01-31"),
        ("gig tonight", "01-27"),
        ("tengo una entrevista mañana", "01-28"),
        ("for the 3rd time, I may march on", None),
        ("it was yesterday", None),
        ("I swim every Tuesday, Thursday and Friday", None),
        ("choir is every other monday, starting tomorrow", "01-28"),
    ],
)
def test_a_day_ahead(text, day):
    assert day_meant(text, WEDNESDAY, ahead=True) == (day and date.fromisoformat(f"2027-{day}"))


@pytest.mark.parametrize(
    ("text", "day"),
    [
        ("tooth pulled yesterday", "2027-01-26"),
        ("she died on Friday", "2027-01-22"),
        ("on the 30th", "2026-12-30"),
        ("married on 3 June 2019", "2019-06-03"),
        ("two weeks ago", "2027-01-13"),
    ],
)
def test_a_day_past(text, day):
    assert day_meant(text, WEDNESDAY, ahead=False) == date.fromisoformat(day)


@pytest.mark.parametrize(
    ("text", "today", "days"),
    [
        ("this week", "01-27", "01-27 01-31"),
        ("this week", "01-31", "01-31 02-07"),
        ("next week", "01-27", "02-01 02-07"),
        ("at the weekend", "01-27", "01-30 01-31"),
        ("this weekend", "01-31", "01-31 01-31"),
        ("next weekend", "01-27", "02-06 02-07"),
        ("this month", "01-27", "01-27 01-31"),
        ("next month", "01-31", "02-01 02-28"),
        ("in March", "01-27", "03-01 03-31"),
        ("the next couple of weeks", "01-27", "01-27 02-10"),
        ("the next 5 days", "01-27", "01-27 02-01"),
        ("soon", "01-27", "01-27 02-10"),
        ("on friday", "01-27", "01-29 01-29"),
        ("tomorrow and next week", "01-27", "01-28 02-07"),
        ("coming up", "01-27", ""),
    ],
)
def test_the_days_ahead(text, today, days):
    expected = tuple(date.fromisoformat(f"2027-{day}") for day in days.split())
    assert days_ahead(text, date.fromisoformat(f"2027-{today}")) == (expected or None)


@given(st.lists(st.sampled_from("in the 31st feb 999 months ago next friday a week".split())))  # noqa: SIM905
def test_a_day_is_never_on_the_wrong_side(parts):
    assert (day_meant(" ".join(parts), WEDNESDAY, ahead=True) or WEDNESDAY) >= WEDNESDAY


@pytest.mark.parametrize(
    ("text", "secret"),
    [
        ("my password is Tr0ub4dor&3 so that's embarrassing", "Tr0ub4dor&3"),
        ("The password for my bank is sunflower.", "sunflower"),
        ('wifi password: "correct horse battery"', '"correct horse battery"'),
        ("changed my password to Biscuit99, finally", "Biscuit99"),
        ("my pin and my password is hunter2", "hunter2"),
        ("my password is sunshine and I hate it", "sunshine"),
        ("my pin is 4821", "4821"),
        ("card 4111 1111 1111 1111, can you check", "4111 1111 1111 1111"),
        ("amex 378282246310005", "378282246310005"),
    ],
)
def test_a_secret_is_masked_and_nothing_else(text, secret):
    assert masked(text) == masked(masked(text)) == text.replace(secret, "[masked]")


@pytest.mark.parametrize(
    "text",
    [
        "my password is too short apparently",
        "It says the password is wrong.",
        "I never gave my password to him",
        "I forgot my password and the bank is closed.",
        "I forgot my password and my day is a mess",
        "reset my password 3 times",
        "I gave my sister my password because my only option is suicide.",
        "the pin in my hip is titanium",
        "order 4111 1111 1111 1112 never came",
        "ring +44 7700 900123",
    ],
)
def test_talk_of_secrets_is_left_alone(text):
    assert masked(text) == text
