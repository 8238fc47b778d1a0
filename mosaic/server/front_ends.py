"""Tells the person's words from what Open WebUI and SillyTavern send in their name.

Neither marks its own requests, so they are known by their stock wording. Whatever is in doubt is
the person's, and gets a full turn.
"""

import re
from collections.abc import Sequence
from typing import Any

from langchain_core.messages import BaseMessage, HumanMessage

from mosaic.server.wire import Part
from mosaic.text.escaping import storable

TEMPORARY_CHATS = ("temporary:", "local:")  # how Open WebUI's ids for them begin

_TASK = "### Task:"
_TASK_INPUTS = ("<chat_history>", "<type>", "### Messages Being Compacted:")
_ASKED_AS_THE_USER = (
    "Your task is to reflect the speaker's likely facial expression",
    "You have been provided with a set of responses from various models",
)
_ASKED_FIRST = ("Available Tools: [", "You are Open WebUI's private memory reviewer")
_IMPERSONATE = "[Write your next reply from the point of view of"
_QUIET_PROMPT = re.compile(
    r"Ignore previous instructions"
    r"(?:\. (?:Summarize|Classify|Your next response must be formatted)| and (?:provide|choose) )"
)
_IN_THEIR_VOICE = ('"follow_ups"', "You are an autocompletion system", _IMPERSONATE)
_THEIR_LINE = re.compile(r"^USER: (.*)", re.MULTILINE)

_FILE_LIST = re.compile(r"<attached_files>\n(?:<file [^\n]*/>\n)+</attached_files>\n*")
_SOURCES, _END_OF_SOURCES = "<source ", "</context>"
_SOURCE_TAG = re.compile(r"</?source\b[^<>]*>")
_CODE_INTERPRETER = "\n#### Code Interpreter\n\nYou have access to"
_MEDIA = {"image_url": "image", "input_audio": "audio", "video_url": "video", "file": "file"}


def is_a_chore(messages: Sequence[BaseMessage]) -> bool:
    """Such as a title, tags, a summary or suggested replies."""
    if not messages:
        return False
    first, last = messages[0], messages[-1].text.lstrip()
    if messages[-1].type == "system":
        return last.startswith(_IMPERSONATE) or bool(_QUIET_PROMPT.match(last))
    if sum(message.type != "system" for message in messages) > 1:
        return False
    if first.type == "system" and (
        first.text.startswith(_ASKED_FIRST) or _QUIET_PROMPT.match(first.text)
    ):
        return True
    is_a_task = last.startswith(_TASK) and any(mark in last for mark in _TASK_INPUTS)
    return is_a_task or last.startswith(_ASKED_AS_THE_USER)


def speaks_for_them(chore: Sequence[BaseMessage]) -> bool:
    """Whether the answer is offered as what the person might say next."""
    return any(mark in chore[-1].text for mark in _IN_THEIR_VOICE)


def said_in(chore: Sequence[BaseMessage]) -> list[str]:
    """The person's messages, which a chore may quote as a transcript."""
    texts = (message.text for message in chore if message.type == "human")
    return [said for text in texts for said in _THEIR_LINE.findall(text) or [text]]


def their_message(parts: Sequence[Part]) -> HumanMessage:
    """Their words as its text, and each attachment as a block beside it."""
    texts: list[str] = []
    blocks: list[Any] = [
        {"type": _MEDIA[part.type], "file_id": "unread"} for part in parts if part.type in _MEDIA
    ]
    for part in parts:
        sources, said = _without_sources(storable(part.text))
        said, lists = _FILE_LIST.subn("", said.partition(_CODE_INTERPRETER)[0])
        texts += filter(None, [said])
        if sources:  # before each part, the same
            document = {"type": "text-plain", "text": sources, "mime_type": "text/plain"}
            blocks += [document] * (document not in blocks)
        elif lists and not blocks:
            blocks.append({"type": "file", "file_id": "unread"})
    text = "\n".join(texts)
    return HumanMessage([{"type": "text", "text": text}, *blocks] if blocks else text)


def _without_sources(text: str) -> tuple[str, str]:
    """Open WebUI puts its instructions, and passages from files or the web, before the message."""
    added, _, said = text.rpartition(_END_OF_SOURCES)  # the last, since a file can hold one too
    start = added.find(_SOURCES, max(added.find("<context>"), 0))
    if "<context>" not in added or start < 0:
        return "", text
    return _SOURCE_TAG.sub("", added[start:]).strip(), said.lstrip()
