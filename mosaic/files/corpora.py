"""Reads conversations from public corpora, in the layouts that their authors publish."""

import csv
import random
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from mosaic.errors import InputError
from mosaic.files import json_items, reading, text_of
from mosaic.state import Exchange

Item = TypeVar("Item")

_THE_PERSON = frozenset(("usr", "seeker", "speaker", "user", "human", "agent_1"))
_THE_OTHER = frozenset(
    ("sys", "system", "supporter", "listener", "assistant", "ai", "bot", "model", "agent_2")
)
_NOBODY = frozenset(("tool", "function", "developer"))


class Line(NamedTuple):
    by_person: bool
    text: str


@dataclass(frozen=True)
class Dialogue:
    id: str
    lines: list[Line]
    emotion: str | None = None

    @property
    def speaker_turns(self) -> list[str]:
        return [line.text for line in self.lines if line.by_person]

    def exchanges(self) -> Iterator[tuple[int, Exchange]]:
        """Each answered message, and how many lines come before its answer.

        Lines in a row from one side are one message. A greeting before the first is left out.
        """
        message, seen = "", 0
        for by_person, group in groupby(self.lines, key=lambda line: line.by_person):
            texts = [line.text for line in group]
            if by_person:
                message = " ".join(texts)
            elif message:
                yield seen, {"message": message, "reply": " ".join(texts)}
            seen += len(texts)


def read(file: Path) -> list[Dialogue]:
    """EmpatheticDialogues, ESConv, Topical-Chat, MultiWOZ, or objects with chat `messages`."""
    with reading(file):
        found = _empathetic_dialogues(file) if is_empathetic_dialogues(file) else _from_json(file)
    if not found:
        raise InputError(f"There are no conversations in {file}.")
    return found


def openings(file: Path, count: int, turns: int, seed: int = 42) -> dict[str, list[Exchange]]:
    """The first exchanges of a sample of dialogues, by id."""
    every = {d.id: [exchange for _, exchange in d.exchanges()][:turns] for d in read(file)}
    found = sampled([item for item in every.items() if item[1]], count, seed)
    if not found:
        raise InputError(f"No conversation in {file} has a message and an answer to it.")
    return dict(found)


def split_of(data: Path, corpus: str, *names: str) -> Path:
    """The file of a split, whether `data` is the corpus's own folder or holds it."""
    for name in names:
        for folder in (data / corpus, data):
            if found := sorted(folder.glob(name)):
                return found[0]
    raise InputError(f"There is no {' or '.join(names)} in {data} or {data / corpus}.")


def sampled(items: Sequence[Item], count: int | None, seed: int = 42) -> list[Item]:
    """A smaller sample is always the start of a larger one."""
    return random.Random(seed).sample(items, len(items))[:count]


def is_empathetic_dialogues(file: Path) -> bool:
    with reading(file), file.open(encoding="utf-8-sig") as lines:
        return lines.readline().startswith("conv_id,")


def _empathetic_dialogues(file: Path) -> list[Dialogue]:
    """Its quotes are unbalanced, and its `prompt` column gives the label away, so is not read."""
    dialogues: dict[str, Dialogue] = {}
    with file.open(encoding="utf-8-sig", newline="") as lines:
        for row in csv.DictReader(lines, quoting=csv.QUOTE_NONE):
            name, text = row["conv_id"], (row["utterance"] or "").replace("_comma_", ",").strip()
            dialogue = dialogues.setdefault(name, Dialogue(name, [], row["context"]))
            dialogue.lines.append(Line(int(row["utterance_idx"]) % 2 == 1, text))
    return list(dialogues.values())


def _from_json(file: Path) -> list[Dialogue]:
    items = json_items(file)
    if len(items) == 1 and all(isinstance(value, dict) for value in dict(items[0]).values()):
        items = list(items[0].values())  # Topical-Chat is keyed by id
    return [
        Dialogue(str(number), list(_lines(_first(item, "dialog", "turns", "messages", "content"))))
        for number, item in enumerate(items)
    ]


def _lines(turns: Iterable[dict[str, Any]]) -> Iterator[Line]:
    for turn in turns:
        side = str(_first(turn, "speaker", "agent", "role")).strip().lower()
        if side in _NOBODY or (side == "system" and "role" in turn):  # MultiWOZ's is a speaker
            continue
        if side not in _THE_PERSON | _THE_OTHER:
            raise ValueError(f"the role {side} is not known; write user or assistant")
        if text := text_of(_first(turn, "text", "content", "utterance", "message")):
            yield Line(side in _THE_PERSON, text)


def _first(fields: dict[str, Any], *names: str) -> Any:
    for name in names:
        if name in fields:
            return fields[name]
    raise ValueError(f"expected one of {', '.join(names)}")
