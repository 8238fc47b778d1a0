"""How one model wants to be asked. What is not known of its host is learnt from its refusals."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby
from typing import Any, Literal, Self

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage

_LIMITS = ("max_tokens", "max_completion_tokens")
# Ollama, llama.cpp and hosted models read the first, and vLLM's templates the second.
_NO_THINKING = {"reasoning_effort": "none", "chat_template_kwargs": {"enable_thinking": False}}
# The fields that a request can do without, and how a refusal names each.
_DISPENSABLE = {
    "temperature": "temperature",
    "seed": r"\bseed\b",
    "stream_options": "stream_options",
    "response_format": "response_format|schema",
    "reasoning_effort": "reasoning|think",
    "chat_template_kwargs": "chat_template_kwargs",
    "max_tokens": "max_(?:completion_)?tokens",
}
_UNKNOWN_FIELD = re.compile("unsupported param|unrecognized|unknown|not permitted|extra_forbidden")
_NO_SYSTEM_ROLE = re.compile(
    r"system (?:role|message)|roles must alternate|roles are supported|developer instruction"
    r"|does not support '(?:system|developer)'"
)


@dataclass
class Dialect:
    limit_parameter: str = "max_tokens"
    refused: frozenset[str] = frozenset()
    system_role: bool = True
    thoughts: Literal["marked", "unmarked", "unknown"] = "unknown"
    """Some templates open the thinking themselves, so that only its end is marked."""
    overthinks: bool = False
    """Whether its thinking has used up an output limit."""
    extra_body: Mapping[str, Any] = field(default_factory=dict)
    """The user's own fields, which overrule ours. None leaves one out."""

    @property
    def oddities(self) -> list[str]:
        """For `mosaic doctor`."""
        notes = {
            f"Requests leave out {', '.join(sorted(self.refused))}.": self.refused,
            "It has no system role.": not self.system_role,
            "Its thinking has no opening tag, so replies wait for it.": self.thoughts == "unmarked",
            "Its thinking used up the output limit, so it is asked not to think.": self.overthinks,
        }
        return [note for note, holds in notes.items() if holds]

    def body(self, wanted: Mapping[str, Any], room: int) -> dict[str, Any]:
        """`room` is the most output that the context has space for."""
        fields = {**wanted, **_NO_THINKING, "max_tokens": room} if self.overthinks else {**wanted}
        fields = {name: value for name, value in fields.items() if name not in self.refused}
        if (limit := fields.pop("max_tokens", None)) and self.extra_body.keys().isdisjoint(_LIMITS):
            fields[self.limit_parameter] = limit
        return {k: v for k, v in {**fields, **self.extra_body}.items() if v is not None}

    def messages(self, messages: Sequence[BaseMessage]) -> Sequence[BaseMessage]:
        """With no system role, the two speakers must also take turns, the user first."""
        if self.system_role:
            return messages
        return [
            (AIMessage if is_ours else HumanMessage)("\n\n".join(message.text for message in run))
            for is_ours, run in groupby(messages, lambda message: message.type == "ai")
        ]

    def after(self, refusal: str, sent: Mapping[str, Any]) -> Self | None:
        """The way to try next, if the refusal suggests one."""
        refusal = refusal.lower()
        if self.system_role and _NO_SYSTEM_ROLE.search(refusal):
            return replace(self, system_role=False)
        ours = {"max_tokens" if name in _LIMITS else name for name in sent.keys() - self.extra_body}
        named = {
            name
            for name, words in _DISPENSABLE.items()
            if name in {*ours, "stream_options"} - self.refused and re.search(words, refusal)
        }
        renames = self.limit_parameter == "max_tokens" and _UNKNOWN_FIELD.search(refusal)
        if "max_tokens" in named and renames:
            return replace(self, limit_parameter="max_completion_tokens")
        return replace(self, refused=self.refused | named) if named else None

    def adopt(self, accepted: Self) -> None:
        """Only a way that has worked is kept, since a refusal may just quote someone's message."""
        self.limit_parameter, self.refused = accepted.limit_parameter, accepted.refused
        self.system_role, self.overthinks = accepted.system_role, accepted.overthinks
