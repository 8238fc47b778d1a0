"""The shape that every app's reader gives."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any

Item = Mapping[str, Any]


@dataclass(frozen=True)
class Line:
    role: str
    content: str
    time: datetime | None
    id: str | None = None
    name: str | None = None


@dataclass(frozen=True)
class Chat:
    lines: list[Line]
    owner: str | None = None
    """Whose account it is from. An administrator's export holds many people's."""


def branch(nodes: Mapping[str, Item], leaf: str | None, parent_key: str) -> list[Item]:
    """Edits and regenerations make a tree. The conversation is the path down to one leaf."""
    path: dict[str, Item] = {}
    while leaf is not None and leaf in nodes and leaf not in path:
        path[leaf] = nodes[leaf]
        leaf = nodes[leaf].get(parent_key)
    return [*reversed(path.values())]


def newest(nodes: Mapping[str, Item], time_of: Callable[[Item], Any]) -> str | None:
    """Of those with the same time, the last."""
    return max(reversed([*nodes]), key=lambda id_: time_of(nodes[id_]) or 0, default=None)
