"""What mem0's `get_all` returns, and OpenMemory's memories.json. They hold notes, not messages."""

from collections.abc import Iterator

from mosaic.files import text_of
from mosaic.files.times import read_time
from mosaic.memory.importers.formats.chats import Chat, Item, Line


def recognises(item: Item) -> bool:
    is_a_memory = isinstance(item.get("memory"), str) and "content" not in item
    return is_a_memory or any(isinstance(item.get(key), list) for key in ("results", "memories"))


def read(item: Item) -> Iterator[Chat]:
    for memory in item.get("results", item.get("memories", [item])):
        if memory.get("state") != "deleted" and memory.get("role") != "assistant":
            text = text_of(memory["memory"] if "memory" in memory else memory["content"])
            time = read_time(memory.get("created_at") or memory.get("createdAt"))
            owner = memory.get("user_id") or memory.get("userId")
            yield Chat([Line("note", text, time, memory.get("id"))], owner)
