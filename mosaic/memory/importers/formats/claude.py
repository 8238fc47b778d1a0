"""Claude's conversations.json."""

from collections.abc import Iterator

from mosaic.files import text_of
from mosaic.files.times import read_time
from mosaic.memory.importers.formats.chats import Chat, Item, Line, branch, newest

_PARENT = "parent_message_uuid"


def recognises(item: Item) -> bool:
    return "chat_messages" in item


def read(conversation: Item) -> Iterator[Chat]:
    messages = conversation["chat_messages"] or []
    if all(message.get(_PARENT) for message in messages):  # older exports have no branches
        nodes = {message["uuid"]: message for message in messages}
        messages = branch(nodes, newest(nodes, lambda m: m["created_at"]), _PARENT)
    lines = [
        Line(m["sender"], _text(m), read_time(m.get("created_at")), m.get("uuid")) for m in messages
    ]
    yield Chat(lines, owner=(conversation.get("account") or {}).get("uuid"))


def _text(message: Item) -> str:
    """Where there are blocks, the `text` field mixes thinking and tool calls in."""
    if blocks := message.get("content"):
        return "\n".join(block["text"] for block in blocks if block.get("type") == "text")
    return text_of(message.get("text"))
