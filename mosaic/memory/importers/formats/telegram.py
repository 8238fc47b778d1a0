"""Telegram Desktop's result.json, of one chat or of the whole account."""

from collections.abc import Iterator

from mosaic.files import text_of
from mosaic.files.times import read_time
from mosaic.memory.importers.formats.chats import Chat, Item, Line

_OF_TWO = ("personal_chat", "bot_chat")
_CONVERSATIONS = (*_OF_TWO, "saved_messages", "private_group", "private_supergroup")
_KINDS = (*_CONVERSATIONS, "public_supergroup", "private_channel", "public_channel")
_NOT_THE_SENDERS = ("forwarded_from", "via_bot")  # the first is null for a deleted account


def recognises(item: Item) -> bool:
    is_an_account = isinstance(item.get("chats"), dict)
    return is_an_account or (item.get("type") in _KINDS and "messages" in item)


def read(export: Item) -> Iterator[Chat]:
    if "chats" not in export:
        yield _chat(export, _who_exported([export]))
        return
    chats = [
        chat for key in ("chats", "left_chats") for chat in export.get(key, {}).get("list", ())
    ]
    me = (export.get("personal_information") or {}).get("user_id")
    me = _id(me) if me else _who_exported(chats)
    for chat in chats:  # a public group that they only read says nothing of them
        if chat["type"] in _CONVERSATIONS or any(_sender(m) == me for m in chat["messages"]):
            yield _chat(chat, me)


def _who_exported(chats: list[Item]) -> str | None:
    """A chat of two has the other one's id. Of a group alone, the export does not say."""
    for chat in chats:
        if chat["type"] == "saved_messages":
            return _id(chat["id"])
        others = {_sender(m) for m in chat["messages"] if m.get("from")} - {_id(chat.get("id"))}
        if chat["type"] in _OF_TWO and len(others) == 1:
            return others.pop()
        if chat["type"] in _OF_TWO and not others and len(chats) == 1:
            return "someone who never answered"
    return None


def _chat(chat: Item, me: str | None) -> Chat:
    return Chat(
        [
            Line(
                "user" if me in (None, _sender(message)) else "assistant",
                _text(message.get("text")),
                read_time(message.get("date_unixtime") or message.get("date")),
                f"{chat.get('id')}:{message['id']}",
                message["from"],
            )
            for message in chat["messages"]
            if message.get("from") and message.keys().isdisjoint(_NOT_THE_SENDERS)
        ]
    )


def _sender(message: Item) -> str:
    return _id(message.get("from_id"))


def _id(given: object) -> str:
    return str(given).removeprefix("user").removesuffix(".0")


def _text(text: object) -> str:
    pieces = text if isinstance(text, list) else [text]
    own = (p for p in pieces if not (isinstance(p, dict) and p.get("type") == "blockquote"))
    return text_of(["", *own])
