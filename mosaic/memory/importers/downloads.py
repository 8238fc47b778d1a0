"""Reads a history as it was downloaded: a file, a zip or its unpacked folder."""

import io
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, replace
from datetime import UTC, datetime
from fnmatch import fnmatch
from pathlib import Path, PurePath
from typing import Any
from zipfile import BadZipFile, ZipFile, is_zipfile

from mosaic.errors import AmbiguousError, InputError
from mosaic.files import documents_in, reading
from mosaic.memory.conversation import MAX_MESSAGE_CHARACTERS
from mosaic.memory.importers.formats import (
    chatgpt,
    claude,
    mem0,
    open_webui,
    sillytavern,
    telegram,
    whatsapp,
)
from mosaic.memory.importers.formats.chats import Chat, Line
from mosaic.memory.importers.messages import Message, messages_in

MAX_FILE_BYTES = 500_000_000

# Of the files in a download, those that fit the first of these to fit any.
_WANTED = (
    *("conversations*.json", "result.json", "memories.json", "_chat.txt", "*whatsapp*.txt"),
    *("*.jsonl", "*.json", "*.txt"),
)
_READERS = (chatgpt, claude, open_webui, telegram, mem0)
_UNDATED = datetime.max.replace(tzinfo=UTC)


def read_download(path: Path, *, day_first: bool | None = None) -> Any:
    """An app's export as chats, and any other JSON as it is."""
    found = []
    for name, text in _texts(path):
        with _reading(name):
            is_whatsapp = whatsapp.recognises(text)
            found.append([*whatsapp.read(text, day_first)] if is_whatsapp else _json(text, name))
    return found[0] if len(found) == 1 else [item for part in found for item in _items(part)]


def history_in(source: Any, speaker: str | None) -> list[Message]:
    items = _items(source)
    if not (items and all(isinstance(item, Chat) for item in items)):
        return messages_in(source, speaker)
    owners = {chat.owner for chat in items} - {None}
    if len(owners) > 1:
        if speaker not in owners:
            names = sorted(map(str, owners))
            problem = f"It holds several accounts: {names[:20]}. Name one as the speaker."
            raise AmbiguousError(problem, "speaker", names)
        items = [chat for chat in items if chat.owner == speaker]
    chats = sorted(
        (chat.lines for chat in items if chat.lines), key=lambda c: c[0].time or _UNDATED
    )
    # A conversation that was branched off another repeats its start.
    lines = {(line if line.id else at): line for at, line in enumerate(_in_parts(chats))}.values()
    return messages_in(map(asdict, lines), speaker if any(line.name for line in lines) else None)


def _as_chats(data: Any) -> Any:
    """If it is an app's export."""
    items = _items(data)
    if not (items and isinstance(items[0], Mapping)):
        return data
    if sillytavern.recognises(items[0]):
        return [*sillytavern.read_all(items)]
    for reader in _READERS:
        if reader.recognises(items[0]):
            return [chat for item in items if item for chat in reader.read(item)]
    return data


def _json(text: str, name: str) -> Any:
    documents = documents_in(text, name)
    return _as_chats(documents[0] if len(documents) == 1 else documents)


def _items(data: Any) -> list[Any]:
    return data if isinstance(data, list) else [data]


def _in_parts(chats: list[list[Line]]) -> Iterator[Line]:
    """One huge paste must not keep years of history out."""
    for line in (line for lines in chats for line in lines):
        for start in range(0, len(line.content), MAX_MESSAGE_CHARACTERS):
            yield replace(line, content=line.content[start : start + MAX_MESSAGE_CHARACTERS])


def _texts(path: Path) -> Iterator[tuple[str, str]]:
    with _reading(str(path)):
        if is_zipfile(path) or path.suffix.lower() == ".zip":
            with ZipFile(path) as archive:
                for name in _chosen({f.filename: f.file_size for f in archive.infolist()}, path):
                    with io.TextIOWrapper(archive.open(name), encoding="utf-8-sig") as text:
                        yield f"{name} in {path}", text.read()
        else:
            files = [file for file in path.rglob("*") if file.is_file()] if path.is_dir() else []
            sizes = {str(file): file.stat().st_size for file in files or [path]}
            for name in _chosen(sizes, path) if files else _within_limit(sizes, path):
                yield name, Path(name).read_text(encoding="utf-8-sig")


def _chosen(sizes: Mapping[str, int], download: Path) -> list[str]:
    for pattern in _WANTED:
        names = {name: PurePath(name).name.lower() for name in sizes}
        fitting = [n for n, last in names.items() if fnmatch(last, pattern) and last[0] != "."]
        if fitting:
            return _within_limit({name: sizes[name] for name in fitting}, download)
    raise InputError(
        f"{download} holds no JSON or text file. From Telegram, export JSON, not HTML."
    )


def _within_limit(sizes: Mapping[str, int], download: Path) -> list[str]:
    if sum(sizes.values()) > MAX_FILE_BYTES:
        raise InputError(f"{download} has over {MAX_FILE_BYTES // 10**6} MB of text. Split it.")
    return sorted(sizes)


@contextmanager
def _reading(name: str) -> Iterator[None]:
    with reading(name):
        try:
            yield
        except (BadZipFile, zlib.error, EOFError, RuntimeError) as error:
            raise InputError(f"{name} cannot be unpacked: {error}.") from None
        except AttributeError as error:
            raise ValueError(f"{type(error.obj).__name__} stands where an object should") from None
