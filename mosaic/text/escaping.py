"""Keeps text as text in a database, a terminal, a prompt or a spreadsheet."""

import re

_TEMPLATE_TOKEN = re.compile(
    r"<(?=[|｜]|/?(?:s|think|bos|eos|start_of_turn|end_of_turn|tool_call)>|</?SYS>>)"
    r"|\[(?=/?(?:INST|SYSTEM_PROMPT|THINK|ARGS|(?:AVAILABLE_)?TOOL[A-Z_]*)])"
)
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_INSIDE_QUOTES = str.maketrans('"“”[]', "'''()")


def storable(text: str) -> str:
    """Without the NULs and lone surrogates that databases and JSON encoders refuse."""
    return text.replace("\0", "").encode(errors="replace").decode()


def printable(text: str) -> str:
    """Without the characters that a terminal would obey."""
    return _CONTROL.sub("\ufffd", text.replace("\r\n", "\n"))


def escape_chat_tokens(text: str) -> str:
    """With chat-template tokens broken up, so that a model server reads them as text."""
    return _TEMPLATE_TOKEN.sub(r"\g<0> ", text)


def cell(text: str) -> str:
    """On one line, and never a spreadsheet's formula."""
    line = " ".join(text.split())
    return f"'{line}" if line.startswith(("=", "+", "-", "@")) else line


def quoted(text: str) -> str:
    """As a block quote, which nothing inside it can end."""
    return "\n".join(f"> {line}" for line in text.splitlines())


def in_quotes(text: str) -> str:
    """On one line and between double quotes, which nothing inside it can close."""
    return '"' + " ".join(str(text).split()).translate(_INSIDE_QUOTES) + '"'
