"""Small operations on what people write."""

import re
from itertools import islice
from textwrap import wrap

_SENTENCE_END = re.compile(
    r"(?:(?<=[.!?…])|(?<=[.!?…][\"'”’)*]))(?<!\b[DM][rs]\.)(?<!\bMrs\.)(?<!\be\.g\.)(?<!\d\.\d)\s+"
    r"|(?<=[。！？])\s*|\n\s*"
)
_TOKEN = re.compile(rb"[A-Za-z]{1,5}|\S")
_TEMPLATE_TOKEN = re.compile(
    r"<(?=[|｜]|/?(?:s|think|bos|eos|start_of_turn|end_of_turn|tool_call)>|</?SYS>>)|\[(?=/?INST])"
)
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def storable(text: str) -> str:
    """Without the NULs and lone surrogates that databases and JSON encoders refuse."""
    return text.replace("\0", "").encode(errors="replace").decode()


def printable(text: str) -> str:
    """Without the characters that a terminal would obey."""
    return _CONTROL.sub("\ufffd", text.replace("\r\n", "\n"))


def inert(text: str) -> str:
    """With chat-template tokens broken up, so that a model server reads them as text."""
    return _TEMPLATE_TOKEN.sub(r"\g<0> ", text)


def cell(text: str) -> str:
    """On one line, and never a spreadsheet's formula."""
    line = " ".join(text.split())
    return f"'{line}" if line.startswith(("=", "+", "-", "@")) else line


def sentences(text: str) -> list[str]:
    return [part.strip() for part in _SENTENCE_END.split(text) if part.strip()]


def passages(text: str, characters: int) -> list[str]:
    """All of a text, in runs of whole sentences."""
    found: list[str] = []
    for sentence in sentences(text):
        for part in wrap(sentence, characters):
            if found and len(found[-1]) + len(part) < characters:
                found[-1] += f" {part}"
            else:
                found.append(part)
    return found or [""]


def split_finished(text: str) -> tuple[list[str], str]:
    """The finished sentences of a growing text, each with its spacing, and the remainder."""
    finished, start = [], 0
    for gap in _SENTENCE_END.finditer(text):
        if start < gap.end() < len(text):  # at the very end, more spacing may follow
            finished.append(text[start : gap.end()])
            start = gap.end()
    return finished, text[start:]


def count_tokens(text: str) -> int:
    """A high estimate that holds for any tokenizer: outside English, a token can be one byte."""
    return len(_TOKEN.findall(text.encode()))


def shorten(text: str, tokens: int) -> str:
    """Keep the start and the end, where people say what matters."""
    data = text.encode()
    if len(data) <= tokens * 8 and count_tokens(text) <= tokens:
        return text

    def reach(side: bytes) -> int:
        first = islice(_TOKEN.finditer(side[: tokens * 4]), tokens // 2)
        return max((token.end() for token in first), default=0)

    start, end = data[: reach(data)], data[len(data) - reach(data[::-1]) :]
    return f"{start.decode(errors='ignore')} … {end.decode(errors='ignore')}"


def plain(text: str) -> str:
    """Lower case with straight apostrophes, for matching."""
    return text.lower().replace("’", "'")
