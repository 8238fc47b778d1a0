"""A simulated endpoint: scripted words, at a pace fitted to the paper's Table 9."""

import re
from collections.abc import Iterator
from functools import cache
from itertools import count
from time import sleep
from typing import Any

from langchain_core.messages import AIMessageChunk, BaseMessage
from langchain_core.messages.ai import UsageMetadata
from langchain_core.outputs import ChatGenerationChunk

from mosaic.testing import ScriptedChatModel
from mosaic.text import count_tokens

# Tokens in, tokens out and seconds, by a phrase that tells the stage's prompt.
TABLE_9 = {
    "Think step by step before responding, then": (280, 70, 0.4),
    "You are the cognition agent": (520, 180, 1.3),
    "You are the event agent": (340, 90, 0.3),
    "from the notes of three other agents": (760, 140, 1.2),
}
# What the embedded model writes for a short appraisal, and for a short reply.
_SHORT_ANSWER = 45

_replies = count()


@cache
def pace() -> tuple[float, ...]:
    """Seconds a call, a token in and a token out, by non-negative least squares."""
    from scipy.optimize import nnls

    rows = TABLE_9.values()
    return tuple(nnls([(1, *row[:2]) for row in rows], [row[2] for row in rows])[0].tolist())


class SimulatedChatModel(ScriptedChatModel):
    seconds: float | None = None
    """How long every call takes, in place of the fitted pace."""

    def _stream(
        self, messages: list[BaseMessage], *_: Any, **__: Any
    ) -> Iterator[ChatGenerationChunk]:
        text = str(self._next_line(messages))
        self.prompts.clear()
        if not text.startswith("{"):  # a new sentence every time, or the guard would know it
            number = next(_replies)
            text = (
                f"That makes {number} things to carry at once, which is a lot. "
                f"Anyone would feel the weight of {number}. Which of the {number} is hardest?"
            )
        read = sum(count_tokens(message.text) for message in messages)
        stage = (row[1] for phrase, row in TABLE_9.items() if phrase in messages[0].text)
        written, (a_call, a_token_in, a_token_out) = next(stage, _SHORT_ANSWER), pace()
        waiting, writing = a_call + a_token_in * read, a_token_out * written
        if self.seconds is not None:
            waiting, writing = self.seconds, 0
        sleep(waiting)
        for word in (words := re.findall(r"\s*\S+", text)):
            sleep(writing / len(words))
            yield ChatGenerationChunk(message=AIMessageChunk(content=word))
        usage = UsageMetadata(input_tokens=read, output_tokens=written, total_tokens=read + written)
        yield ChatGenerationChunk(message=AIMessageChunk(content="", usage_metadata=usage))
