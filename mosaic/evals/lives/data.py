"""Reads a file of lives."""

from datetime import datetime, timedelta
from pathlib import Path
from typing import Self
from zoneinfo import ZoneInfo

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from mosaic.errors import InputError
from mosaic.files import json_items
from mosaic.memory.conversation import MAX_MESSAGE_CHARACTERS


class _Item(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True, str_strip_whitespace=True)


class Message(_Item):
    id: str
    days_ago: float = Field(ge=0, le=36_500)
    content: str = Field(min_length=1, max_length=MAX_MESSAGE_CHARACTERS)

    def time(self, now: datetime) -> datetime:
        return now - timedelta(days=self.days_ago)


class Probe(_Item):
    """The first message of a new conversation."""

    id: str
    kind: str
    message: str = Field(min_length=1, max_length=MAX_MESSAGE_CHARACTERS)
    needs: list[str] = []
    """The messages without which the best reply is impossible."""


class Life(_Item):
    name: str
    timezone: ZoneInfo = ZoneInfo("UTC")
    messages: list[Message] = Field(min_length=1)
    more: list[Message] = []
    probes: list[Probe] = Field(min_length=1)
    outdated: list[tuple[str, str]] = []
    """The ids of an older message, and of the one that made it untrue."""

    @model_validator(mode="after")
    def _require_sound_ids(self) -> Self:
        for items in (self.messages + self.more, self.probes):
            if len({item.id for item in items}) < len(items):
                raise ValueError("each message, and each probe, needs an id of its own")
        needed = {id_ for probe in self.probes for id_ in probe.needs}
        if unknown := needed - {message.id for message in self.messages}:
            raise ValueError(f"a probe needs {min(unknown)}, which is not among the messages")
        return self


def read_lives(file: Path, *, more: bool) -> list[Life]:
    """With `more`, only the lives that have more, and that merged in. Messages are oldest first."""
    lives = [_life(item, f"{file}, life {n}") for n, item in enumerate(json_items(file), start=1)]
    lives = [life for life in lives if life.more or not more]
    if not lives or len({life.name for life in lives}) < len(lives):
        kind = 'lives with "more"' if more else "lives"
        raise InputError(f"{file} needs {kind}, each with a name of its own.")
    for life in lives:
        merged = life.messages + life.more * more
        life.messages = sorted(merged, key=lambda message: -message.days_ago)
    return lives


def _life(item: object, where: str) -> Life:
    try:
        return Life.model_validate(item)
    except ValidationError as error:
        problem = error.errors()[0]
        field = "".join(f", {part}" for part in problem["loc"])
        cause = problem["msg"].removeprefix("Value error, ")
        raise InputError(f"{where}{field}: {cause}.") from None
