"""Open WebUI's chat-export.json."""

import re
from collections.abc import Iterator

from mosaic.files import text_of
from mosaic.files.times import read_time
from mosaic.memory.importers.formats.chats import Chat, Item, Line, branch, newest

_WORKINGS = re.compile(r"(?:<details type=|<think>).*?(?:</details>|</think>|\Z)", re.DOTALL)


def recognises(item: Item) -> bool:
    return isinstance(item.get("chat"), dict) or isinstance(item.get("history"), dict)


def read(item: Item) -> Iterator[Chat]:
    if (item.get("meta") or {}).get("internal"):
        return
    chat = item.get("chat", item)
    history, messages = chat.get("history") or {}, chat.get("messages") or []
    if nodes := history.get("messages"):
        leaf = history.get("currentId")
        leaf = leaf if leaf in nodes else newest(nodes, lambda node: node.get("timestamp"))
        messages = branch(nodes, leaf, "parentId")
    lines = [
        Line(
            m["role"],
            _text(m),
            read_time(m.get("timestamp") or item.get("created_at")),
            m.get("id"),
        )
        for m in messages
        if "role" in m
    ]
    yield Chat(lines, owner=item.get("user_id"))


def _text(message: Item) -> str:
    written = (step for step in message.get("output") or () if step.get("type") == "message")
    text = text_of(message.get("content")) or "\n".join(text_of(w["content"]) for w in written)
    return text if message["role"] == "user" else _WORKINGS.sub("", text)
