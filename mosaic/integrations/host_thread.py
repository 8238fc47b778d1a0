"""What a host agent's thread may keep, and what of it its model may see."""

from collections.abc import Sequence
from itertools import takewhile

from langchain_core.messages import AIMessage, AnyMessage, BaseMessage, ToolMessage

from mosaic.integrations.tools import FORGET, REMEMBER, SEARCH
from mosaic.memory.conversation import is_a_summary, is_private, split_turns
from mosaic.memory.traces import FORGOTTEN
from mosaic.text.masking import masked

_WORDY = (SEARCH, REMEMBER)  # their arguments and results hold the person's words


def this_turn(messages: Sequence[AnyMessage]) -> list[AnyMessage]:
    """From the person's last message on."""
    since = [*takewhile(lambda message: message.type != "human", reversed(messages))]
    return [*messages[-len(since) - 1 :]]


def used(tool: str, messages: Sequence[BaseMessage]) -> bool:
    results = (message for message in messages if isinstance(message, ToolMessage))
    return any(result.name == tool and result.status == "success" for result in results)


def on_record(messages: Sequence[AnyMessage], *, had_private: bool) -> list[AnyMessage]:
    """A reply that will be stored must not echo what was said incognito, nor a summary of it."""
    private = filter(is_private, split_turns(messages, None, None))
    hidden = {id(message) for turn in private for message in turn.messages}
    return [m for m in messages if id(m) not in hidden and not (had_private and is_a_summary(m))]


def without_retellings(messages: Sequence[BaseMessage]) -> list[BaseMessage]:
    """After a forgetting, since a summary or an old search may hold what is gone."""
    return [
        m.model_copy(update={"content": FORGOTTEN}) if m.type == "tool" and m.name in _WORDY else m
        for m in messages
        if not is_a_summary(m)
    ]


def after_forgetting(messages: Sequence[BaseMessage]) -> list[BaseMessage]:
    """Also without the turns that asked for it, and the arguments of our tools' earlier calls."""
    asking = (turn for turn in split_turns(messages, None, None) if used(FORGET, turn.messages))
    gone = {id(message) for turn in asking for message in turn.messages}
    return [
        *map(_without_arguments, without_retellings([m for m in messages if id(m) not in gone]))
    ]


def _without_arguments(message: BaseMessage) -> BaseMessage:
    calls = message.tool_calls if isinstance(message, AIMessage) else []
    if not any(call["name"] in _WORDY and call["args"] for call in calls):
        return message
    blank = [call | {"args": {}} if call["name"] in _WORDY else call for call in calls]
    return AIMessage(message.text, id=message.id, tool_calls=blank)


def with_secrets_masked(messages: Sequence[AnyMessage]) -> list[AnyMessage]:
    return [
        message.model_copy(update={"content": masked(message.content)})
        if message.type == "human" and isinstance(message.content, str)
        else message
        for message in messages
    ]
