"""SillyTavern's chat.jsonl: a header, and then a message on each line."""

import re
from collections.abc import Iterator, Sequence

from mosaic.files import text_of
from mosaic.files.times import read_time
from mosaic.memory.importers.formats.chats import Chat, Item, Line

_OWN_CLOCK = re.compile(r" ?@(\d+)h ?(\d+)m ?(\d+)s.*")  # 2024-4-9 @18h 29m 05s 12ms


def recognises(item: Item) -> bool:
    return "chat_metadata" in item or ("mes" in item and "is_user" in item)


def read_all(rows: Sequence[Item]) -> Iterator[Chat]:
    yield Chat([_line(row) for row in rows if "mes" in row and _is_speech(row)])


def _is_speech(row: Item) -> bool:
    """`is_system` is also set on a message of the person's that they have hidden."""
    is_an_aside = (row.get("extra") or {}).get("type")  # the narrator's, or a comment
    return not is_an_aside and bool(row.get("is_user") or not row.get("is_system"))


def _line(row: Item) -> Line:
    time = read_time(_OWN_CLOCK.sub(r" \1:\2:\3", str(row.get("send_date") or "")))
    return Line("user" if row.get("is_user") else "assistant", text_of(row["mes"]), time)
