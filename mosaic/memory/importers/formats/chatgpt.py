"""ChatGPT's conversations.json."""

import re
from collections.abc import Iterator

from mosaic.files.times import read_time
from mosaic.memory.importers.formats.chats import Chat, Item, Line, branch, newest

_HIDDEN = ("is_visually_hidden_from_conversation", "is_user_system_message")
_CITATION = re.compile("\ue200[^\ue200\ue201]*\ue201|[\ue200-\ue206]")


def recognises(item: Item) -> bool:
    return isinstance(item.get("mapping"), dict)


def read(conversation: Item) -> Iterator[Chat]:
    nodes, leaf = conversation["mapping"], conversation.get("current_node")
    if leaf not in nodes:
        leaf = newest(nodes, lambda node: (node.get("message") or {}).get("create_time"))
    messages = (node.get("message") for node in branch(nodes, leaf, "parent"))
    yield Chat(
        [
            Line(
                message["author"]["role"],
                _text(message["content"]),
                read_time(message.get("create_time") or conversation.get("create_time")),
                message.get("id"),
            )
            for message in messages
            if message and _was_shown(message)
        ]
    )


def _was_shown(message: Item) -> bool:
    return (
        message["content"].get("content_type", "text") in ("text", "multimodal_text")
        and message.get("recipient") in (None, "all")
        and not any(map((message.get("metadata") or {}).get, _HIDDEN))
    )


def _text(content: Item) -> str:
    """A part is text, a voice transcript or a pointer to a file."""
    parts = filter(None, content.get("parts") or ())
    texts = (part if isinstance(part, str) else part.get("text") for part in parts)
    return _CITATION.sub("", "\n".join(filter(None, texts)))
