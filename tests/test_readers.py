"""Times, tables, seeds and settings are read rightly, or refused with the cause."""

import json
from pathlib import Path

import pytest

from mosaic import InputError, Settings, SettingsError
from mosaic.files import corpora, labelled_rows
from mosaic.files.times import read_time


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("2026-03-31 18:00 GMT+0200", "2026-03-31T18:00:00+02:00"),
        ("Tue Mar 31 2026 18:00:00 GMT-0400 (Eastern Daylight Time)", "2026-03-31T18:00:00-04:00"),
        ("2026-03-31 18:00 EST", "2026-03-31T18:00:00-05:00"),
        ("2026-03-31 18:00 EST-0500", "2026-03-31T18:00:00-05:00"),
        ("31-MAR-2026 18:00CET+1", "2026-03-31T18:00:00+01:00"),
        ("202603311800", "2026-03-31T18:00:00+00:00"),
        (1774980000, "2026-03-31T18:00:00+00:00"),
        (1774980000000, "2026-03-31T18:00:00+00:00"),
    ],
)
def test_a_time_means_what_its_writer_meant(written, meant):
    assert read_time(written).isoformat() == meant


@pytest.mark.parametrize(
    ("written", "cause"),
    [
        ("2026-03-31 18:00 IST", "ambiguous"),
        ("18:00", "more than one date"),
        ("soon", "not a time"),
    ],
)
def test_an_unclear_time_is_refused(written, cause):
    with pytest.raises(ValueError, match=cause):
        read_time(written)


def table(content):
    Path("table").write_text(content, encoding="utf-8")
    return [row["text"] for row in labelled_rows(Path("table"), "text", "label")]


@pytest.mark.parametrize(
    ("content", "first"),
    [
        ('text\tlabel\n"one\ntwo"\tx\nthree\ty\n', "one\ntwo"),
        ("text,label\none\u2028two,x\nthree,y\n", "one\u2028two"),
        ('text\tlabel\n"one\tx\nthree\ty\n', '"one'),
    ],
)
def test_a_cell_keeps_its_lines_and_quotes(content, first):
    assert table(content) == [first, "three"]


def test_an_unclosed_quote_does_not_merge_rows():
    with pytest.raises(InputError, match="Row 2 has a stray or unclosed quote"):
        table('text,label\n"one,x\ntwo,y\n"three",z\n')


def seeds(*messages):
    Path("seeds.json").write_text(json.dumps([{"messages": messages}]))
    (dialogue,) = corpora.read(Path("seeds.json"))
    return [line.text for line in dialogue.lines]


def test_seeds_may_have_content_parts_or_none():
    assert seeds(
        {"role": "user", "content": [{"type": "text", "text": "I am tired"}]},
        {"role": "assistant", "content": None},
        {"role": "assistant", "content": "Of what?"},
    ) == ["I am tired", "Of what?"]


def test_seeds_with_an_unknown_role_are_refused():
    with pytest.raises(InputError, match="role client"):
        seeds({"role": "client", "content": "I am tired"})


@pytest.mark.parametrize(
    ("name", "line"), [("mosaic.toml", "timeout = 7"), (".env", "MOSAIC_TIMEOUT=7")]
)
def test_settings_may_have_a_byte_order_mark(name, line):
    Path(name).write_text(line, encoding="utf-8-sig")
    assert Settings().timeout == 7


def test_a_misspelt_name_in_dotenv_is_pointed_out(caplog):
    Path(".env").write_text("MOSAIC_TIMOUT=7")
    Settings()
    assert "MOSAIC_TIMEOUT" in caplog.text


def test_deeply_nested_settings_are_refused():
    Path("mosaic.toml").write_text("a = " + "[" * 100_000)
    with pytest.raises(SettingsError, match="nested"):
        Settings()
