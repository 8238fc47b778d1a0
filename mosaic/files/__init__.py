"""Users' files: tables and JSON in, whole files out, and plain words for what is wrong."""

import csv
import io
import json
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import IO, Any

from mosaic.errors import InputError
from mosaic.text.escaping import cell, storable

_NOT_SPACE = re.compile(r"\S")


@contextmanager
def reading(path: Path | str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"{error.filename or path} cannot be read: {error.strerror}.") from None
    except UnicodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except (ValueError, LookupError, TypeError, csv.Error) as error:
        raise InputError(f"{path} is not in the expected format: {_cause(error)}.") from None


def _cause(error: Exception) -> str:
    return f"{error} is missing" if isinstance(error, KeyError) else str(error)


@contextmanager
def replacing(file: Path) -> Iterator[IO[bytes]]:
    """A file that only its owner can read, and that appears once it is whole."""
    try:
        if file.exists() and not file.is_file():  # such as /dev/stdout
            with file.open("wb") as stream:
                yield stream
            return
        file = file.resolve()  # a link stays a link
        file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with NamedTemporaryFile(dir=file.parent, prefix=f".{file.name}", delete=False) as partial:
            try:
                yield partial
                partial.flush()
                os.fsync(partial.fileno())
                partial.close()
                Path(partial.name).replace(file)
            finally:
                Path(partial.name).unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"{file} cannot be written: {error.strerror}.") from None


def write_table(file: Path, columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """CSV for a spreadsheet, in which every cell stays text."""
    text = io.StringIO()
    csv.writer(text).writerows([columns, *([cell(str(value)) for value in row] for row in rows)])
    with replacing(file) as out:
        out.write(text.getvalue().encode("utf-8-sig"))


def json_documents(file: Path) -> list[Any]:
    """The one document of a JSON file, or each of those in JSON Lines."""
    with reading(file):
        return documents_in(file.read_text(encoding="utf-8-sig"), file)


def documents_in(text: str, file: Path | str) -> list[Any]:
    documents, decoder, end = [], json.JSONDecoder(strict=False), 0
    try:
        while start := _NOT_SPACE.search(text, end):
            document, end = decoder.raw_decode(text, start.start())
            documents.append(document)
    except json.JSONDecodeError as error:
        raise InputError(
            f"{file} is not JSON or JSON Lines: {error.msg} at line {error.lineno}."
        ) from None
    except RecursionError:
        raise InputError(f"{file} is nested too deeply.") from None
    return documents


def json_items(file: Path) -> list[Any]:
    """The items of a JSON array, or of JSON Lines."""
    documents = json_documents(file)
    return documents[0] if len(documents) == 1 and isinstance(documents[0], list) else documents


def text_of(content: Any) -> str:
    """A message's content, which may be a list of parts, or null."""
    if isinstance(content, list):
        # Content blocks are paragraphs; Telegram's mixed list is one line with formatting.
        gap = "" if any(isinstance(part, str) for part in content) else "\n"
        parts = (part.get("text") if isinstance(part, dict) else part for part in content)
        content = gap.join(str(part) for part in parts if part is not None)
    if not isinstance(content, str | int | float | None):
        raise ValueError("the content is neither text nor a list of parts")
    return "" if content is None else storable(str(content)).strip()


def labelled_rows(file: Path, *needed: str) -> list[dict[str, str]]:
    """A table as a spreadsheet saves it: any separator, letter case, blank rows or title."""
    with reading(file):
        with file.open(encoding="utf-8-sig") as text:
            lines = [line.replace("\xa0", " ") for line in text]
        for start, header in enumerate(lines[:20]):
            for separator in "\t,;|":
                names = [
                    n.strip().lower() for n in next(csv.reader([header], delimiter=separator), [])
                ]
                if set(needed) <= set(names):
                    return _rows(lines[start + 1 :], names, separator, needed, start + 2)
    raise InputError(f"{file} needs a header with the columns {' and '.join(needed)}.")


def _rows(
    lines: list[str], names: list[str], separator: str, needed: tuple[str, ...], first: int
) -> list[dict[str, str]]:
    rows = []
    for number, cells in _cells(lines, separator, first):
        row = dict(zip(names, map(str.strip, cells), strict=False))
        if any(row.values()):
            if any(cells[len(names) :]):
                raise InputError(f"Row {number} has more columns than the header.")
            if empty := [name for name in needed if not row.get(name)]:
                raise InputError(f"Row {number} has no {empty[0]}.")
            rows.append(row)
    if not rows:
        raise InputError("There are no rows under the header.")
    return rows


def _cells(lines: list[str], separator: str, first: int) -> Iterator[tuple[int, list[str]]]:
    """Each row, with the number of the line on which it starts."""
    at = 0
    while at < len(lines):
        rest = (lines[later] for later in range(at, len(lines)))
        reader = csv.reader(rest, delimiter=separator, strict=True)
        try:
            cells, taken = next(reader), reader.line_num
        except csv.Error as error:
            if separator != "\t":
                raise InputError(
                    f"Row {first + at} has a stray or unclosed quote: {error}."
                ) from None
            cells, taken = [], 0
        # In tab-separated text, a stray quote is part of the message.
        if not taken or (taken > 1 and separator == "\t" and any("\t" in cell for cell in cells)):
            cells, taken = lines[at].rstrip("\n").split("\t"), 1
        yield first + at, cells
        at += taken
