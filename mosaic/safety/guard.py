"""The one way out for a reply: a chat model that releases only checked sentences."""

import re
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from typing import Any, Self

from langchain_core.language_models import BaseChatModel
from langchain_core.language_models.chat_models import generate_from_stream
from langchain_core.messages import AIMessageChunk, BaseMessage
from langchain_core.messages.ai import UsageMetadata
from langchain_core.outputs import ChatGenerationChunk, ChatResult
from pydantic import InstanceOf

from mosaic.errors import ModelError, ModelOutputError
from mosaic.models import calls
from mosaic.models.chat import RoleModel
from mosaic.safety.reply_checks import GRAVE
from mosaic.text.sentences import split_finished

_LEAD_IN = re.compile(r"[:：][*_\s]*$")
_TOLD = ("finish_reason", "model_name")
_LIST_MARK = re.compile(r"\W*\d{1,2}[.)]\W*")


def _nothing(text: str) -> str:
    return ""


@dataclass(frozen=True)
class Rules:
    """How one reply is checked, and what fixed words go around it."""

    fault_in: Callable[[str], str | None]
    """Names what is unsafe in a sentence. After a grave fault, no more of the model's goes out."""
    skip_reason: Callable[[str], str | None] = _nothing
    """Names why a sentence is left out, though it is not unsafe."""
    opening: str = ""
    closing: Callable[[str], str] = _nothing
    """What must still be said, given what the model did say."""
    cut_short: str = ""
    """Said where the model was stopped, so that the reply does not just break off."""
    substitute: str = ""
    """Said when nothing of the model's could be."""
    most_sentences: int | None = None
    survives_failure: bool = False
    """Whether the fixed words are reply enough when the model fails."""


class GuardedChatModel(BaseChatModel):
    """Wraps the real model, which it calls out of sight of every stream."""

    inner: InstanceOf[RoleModel] | None
    rules: InstanceOf[Rules]
    meter: InstanceOf[calls.Meter]
    message_id: str | None = None
    may_call_tools: bool = False
    on_answer: Callable[[calls.Draft], object] = id
    """Is given the answer as it came, unchecked."""
    raises_causes: bool = False
    """Whether the inner model's own errors are raised, for whoever knows them, in place of ours."""
    cache: bool = False

    @property
    def _llm_type(self) -> str:
        return "mosaic-guard"

    @property
    def model_name(self) -> str | None:
        return self.inner.name if self.inner else None

    def bind_tools(self, tools: Sequence[Any], **options: Any) -> Self:
        if self.inner is None:
            return self
        bound = self.inner.chat.bind_tools(tools, **options)  # type: ignore[attr-defined]
        return self.model_copy(
            update={"inner": replace(self.inner, chat=bound), "may_call_tools": True}
        )

    def _generate(
        self,
        messages: list[BaseMessage],
        stop: list[str] | None = None,
        run_manager: Any = None,
        **options: Any,
    ) -> ChatResult:
        return generate_from_stream(self._stream(messages, stop, watched=False, **options))

    def _stream(
        self,
        messages: list[BaseMessage],
        stop: list[str] | None = None,
        run_manager: Any = None,
        **options: Any,
    ) -> Iterator[ChatGenerationChunk]:
        draft, meter, gap = calls.Draft(), self.meter, ""
        options = {"watched": True, **options, **({"stop": stop} if stop else {})}
        spent = meter.tokens_in, meter.tokens_out
        with closing(self._parts(messages, draft, options)) as parts:
            for part in parts:
                yield self._chunk(content=gap + part.rstrip())
                gap = part[len(part.rstrip()) :]
        for piece in draft.tool_pieces if self.may_call_tools else ():
            if isinstance(piece, AIMessageChunk):
                yield self._chunk(tool_call_chunks=piece.tool_call_chunks)
            else:
                yield self._chunk(tool_calls=piece.tool_calls)
        self.on_answer(draft)
        tokens_in, tokens_out = meter.tokens_in - spent[0], meter.tokens_out - spent[1]
        usage = UsageMetadata(
            input_tokens=tokens_in, output_tokens=tokens_out, total_tokens=tokens_in + tokens_out
        )
        told = (piece.response_metadata.items() for piece in draft.pieces)
        metadata = {key: value for items in told for key, value in items if key in _TOLD and value}
        yield self._chunk(usage_metadata=usage, response_metadata=metadata, chunk_position="last")

    def _chunk(self, content: str = "", **fields: Any) -> ChatGenerationChunk:
        return ChatGenerationChunk(
            message=AIMessageChunk(content=content, id=self.message_id, **fields)
        )

    def _parts(
        self, messages: list[BaseMessage], draft: calls.Draft, options: dict[str, Any]
    ) -> Generator[str, None, None]:
        rules, said = self.rules, ""
        if rules.opening:
            yield f"{rules.opening} "
        try:
            if self.inner:
                answer = calls.stream(self.inner, messages, self.meter, draft, **options)
                with closing(answer):
                    for sentence in self._checked(_sentences(answer, draft)):
                        said += sentence
                        yield sentence
        except ModelError as error:
            self.meter.error = error
            # A model that has used its tools may have nothing to add.
            done = isinstance(error, ModelOutputError) and not error.__cause__
            if not (rules.survives_failure or (done and messages[-1].type == "tool")):
                raise (self.raises_causes and error.__cause__) or error  # noqa: B904
        if self.may_call_tools and draft.tool_pieces:
            return
        stopped = not GRAVE.isdisjoint(self.meter.withheld)
        bridge = rules.cut_short * stopped if said else rules.substitute
        if ending := " ".join(filter(None, (bridge, rules.closing(said)))):
            yield _gap_after(said) + ending

    def _checked(self, sentences: Iterable[str]) -> Iterator[str]:
        """A lead-in or a list's number waits, and goes out only with what it introduces."""
        released, lead_in, mark, mid_line = 0, "", "", False
        for sentence in sentences:
            if _LIST_MARK.fullmatch(sentence):
                mark = sentence
            elif reason := self.rules.fault_in(sentence) or self.rules.skip_reason(sentence):
                self.meter.withheld.append(reason)
                if reason in GRAVE:
                    return
                mark = ""
                if mid_line and not lead_in and "\n" in sentence:  # or a list would join that line
                    lead_in = sentence[len(sentence.rstrip()) :]
            elif _LEAD_IN.search(sentence):
                lead_in, mark = lead_in + mark + sentence, ""
            else:
                yield lead_in + mark + sentence
                released, lead_in, mark = released + 1, "", ""
                mid_line = "\n" not in sentence
                if released == self.rules.most_sentences:
                    return
        if (lead_in or mark) and not self.meter.withheld:
            yield lead_in + mark


def _gap_after(said: str) -> str:
    if said != said.rstrip() or not said:
        return ""
    return "\n\n" if "\n" in said else " "


def _sentences(texts: Iterable[str], draft: calls.Draft) -> Iterator[str]:
    """Whole sentences, without a last one that was cut short."""
    pending, any_yet = "", False
    for text in texts:
        finished, pending = split_finished(pending + text if any_yet else (pending + text).lstrip())
        any_yet = any_yet or bool(finished)
        yield from finished
    if pending.strip() and not (draft.is_cut_short and pending[-1] not in ".!?。" and any_yet):
        yield pending
