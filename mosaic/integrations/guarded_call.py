"""A host's model call with our notes and the guard, which later middleware cannot take off."""

from collections.abc import Callable
from dataclasses import fields, replace
from functools import reduce
from operator import add
from typing import Any, Self

from langchain.agents.middleware import ModelRequest, ModelResponse
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, BaseMessage, SystemMessage

from mosaic.errors import SettingsError
from mosaic.memory.conversation import new_reply_id
from mosaic.models.calls import Draft
from mosaic.models.chat import RoleModel
from mosaic.runtime.rules import rules_for
from mosaic.runtime.run import Run
from mosaic.safety.guard import GuardedChatModel, Rules
from mosaic.state import State

Request = ModelRequest[Any]
Response = ModelResponse[Any]

_CALL_BLOCKS = ("tool_use", "tool_call", "function_call")
_BYPASSED = (
    "A middleware after MosaicMiddleware called a model past its guard. Put MosaicMiddleware "
    "last in the list, or have that one change the model with request.override(model=...)."
)


class GuardedCall:
    def __init__(
        self, notes: str, state: State, run: Run, known_as: Callable[[BaseChatModel], RoleModel]
    ) -> None:
        self._notes, self._state, self._run, self._known_as = notes, state, run, known_as
        self._id = new_reply_id(state["turn"]["id"], private=state["turn"]["private"])
        self._drafts: list[Draft] = []

    def request(self, plain: Request) -> Request:
        system, model = _with_notes(plain.system_message, self._notes), plain.model
        known = "\n".join(message.text for message in (system, *plain.messages))
        rules = rules_for(self._state, self._run, known)
        if plain.response_format is not None:  # fixed words inside the JSON would break it
            rules = Rules(rules.fault_in)
        elif plain.messages[-1].type != "human":  # the turn has had its opening
            rules = replace(rules, opening="")
        guard = GuardedChatModel(
            inner=model.inner if isinstance(model, GuardedChatModel) else self._known_as(model),
            rules=rules,
            meter=self._run.meter,
            message_id=self._id,
            profile=model.profile,
            on_answer=self._drafts.append,
            raises_causes=True,
        )
        parts = {part.name: getattr(plain, part.name) for part in fields(plain)}
        return _GuardedRequest.of(self, parts | {"model": guard, "system_message": system})

    def response(self, given: Response) -> Response:
        return replace(given, result=[self._completed(message) for message in given.result])

    def _completed(self, message: BaseMessage) -> BaseMessage:
        if not isinstance(message, AIMessage):
            return message
        by_a_model = message.response_metadata or (message.id or "").startswith("lc_run")
        if by_a_model and message.id != self._id:
            raise SettingsError(_BYPASSED)
        if message.id == self._id and message.tool_calls:
            return _with_thinking(message, reduce(add, self._drafts[-1].pieces))
        return message


class _GuardedRequest(Request):
    """Middleware changes a request through `override`, so each change is guarded again."""

    _call: GuardedCall

    @classmethod
    def of(cls, call: GuardedCall, parts: dict[str, Any]) -> Self:
        request = cls(**parts)
        object.__setattr__(request, "_call", call)
        return request

    def override(self, **overrides: Any) -> Request:
        return self._call.request(super().override(**overrides))


def _with_notes(own: SystemMessage | None, notes: str) -> SystemMessage:
    own = own or SystemMessage("")
    if notes in own.text:
        return own
    if isinstance(own.content, str):
        return own.model_copy(update={"content": f"{own.content}\n\n{notes}".strip()})
    return own.model_copy(update={"content": [*own.content, {"type": "text", "text": notes}]})


def _with_thinking(checked: AIMessage, whole: AIMessage) -> AIMessage:
    """Providers want a tool call back with its thinking and signatures. Its text is the guard's."""
    content = checked.content
    if not isinstance(whole.content, str):
        blocks = [b for b in whole.content if isinstance(b, dict) and b.get("type") != "text"]
        calls = (at for at, b in enumerate(blocks) if b.get("type") in _CALL_BLOCKS)
        at = next(calls, len(blocks))
        text = [{"type": "text", "text": checked.text}] if checked.text.strip() else []
        content = [*blocks[:at], *text, *blocks[at:]]
    kept = {"additional_kwargs": whole.additional_kwargs}
    kept["response_metadata"] = whole.response_metadata | checked.response_metadata
    return checked.model_copy(update={"content": content, **kept})
