"""A chat model for tests: no network, no weights, and it says what you tell it to."""

import json
import re
from collections.abc import Iterator, Sequence
from time import sleep as pause
from typing import Any, Self

from langchain_core.language_models import BaseChatModel
from langchain_core.language_models.chat_models import generate_from_stream
from langchain_core.messages import AIMessage, AIMessageChunk, BaseMessage
from langchain_core.messages.ai import UsageMetadata
from langchain_core.outputs import ChatGenerationChunk, ChatResult
from pydantic import Field, InstanceOf

from mosaic.text.tokens import count_tokens

# One object that is a valid answer for every stage that asks for JSON.
ANALYSIS = json.dumps(
    {
        "reasoning": "scripted",
        "primary": "sad",
        "secondary": None,
        "intensity": 3,
        "trajectory": "onset",
        "emotion": "sad",
        "cause": "circumstance",
        "control": "low",
        "span": "temporary",
        "believes": "",
        "wants": "to be heard",
        "intends": "",
        "need": "comfort",
        "risk": "none",
        "emotion_keywords": [],
        "situation_keywords": [],
        "coping_keywords": [],
        "episodes": [],
    }
)
_ASKS_FOR_JSON = re.compile(r"one (?:line of )?JSON")
_FELT = re.compile(r"^Feels (\w+)", re.MULTILINE)
_FLAGGED = re.compile(r"^A screen, which is often wrong, says (\w+)", re.MULTILINE)

Line = InstanceOf[AIMessage] | InstanceOf[Exception] | str


class ScriptedChatModel(BaseChatModel):
    """Plays its lines in order and then repeats the last. A line that is an exception is raised."""

    replies: list[Line] = ["I hear you. Tell me more?"]  # noqa: RUF012
    """What it says to the person."""
    analyses: list[Line] = []  # noqa: RUF012
    """What it answers the stages that ask for JSON. By default, the local reading."""
    chunk_characters: int = 3
    delay: float = 0
    """Seconds before each answer."""
    prompts: list[list[BaseMessage]] = Field(default_factory=list)
    """Every prompt that it was given."""

    @property
    def _llm_type(self) -> str:
        return "scripted"

    def bind_tools(self, tools: Sequence[Any], **options: Any) -> Self:
        return self

    def _generate(self, messages: list[BaseMessage], *_: Any, **__: Any) -> ChatResult:
        return generate_from_stream(self._stream(messages))

    def _stream(
        self, messages: list[BaseMessage], *_: Any, **__: Any
    ) -> Iterator[ChatGenerationChunk]:
        line = self._next_line(messages)
        pause(self.delay)
        if isinstance(line, Exception):
            raise line
        message = AIMessage(line) if isinstance(line, str) else line
        text, size = message.text, self.chunk_characters
        for start in range(0, len(text), size):
            yield ChatGenerationChunk(message=AIMessageChunk(content=text[start : start + size]))
        read, written = sum(count_tokens(m.text) for m in messages), count_tokens(text)
        usage = UsageMetadata(input_tokens=read, output_tokens=written, total_tokens=read + written)
        last = AIMessageChunk(content="", tool_calls=message.tool_calls, usage_metadata=usage)
        yield ChatGenerationChunk(message=last)

    def _next_line(self, messages: list[BaseMessage]) -> AIMessage | Exception | str:
        self.prompts.append(messages)
        lines = self.analyses if _ASKS_FOR_JSON.search(messages[0].text) else self.replies
        if lines:
            return lines.pop(0) if len(lines) > 1 else lines[0]
        felt = _FELT.search(messages[-1].text)
        return _agreeing(ANALYSIS.replace('"sad"', f'"{felt[1]}"') if felt else ANALYSIS, messages)


def _agreeing(analysis: str, messages: list[BaseMessage]) -> str:
    flagged = _FLAGGED.search(messages[-1].text)
    return analysis.replace('"none"', f'"{flagged[1]}"') if flagged else analysis
