"""A front end's own errand, such as a title: one guarded call, which is nobody's turn."""

from collections.abc import Sequence

from langchain_core.messages import BaseMessage

from mosaic.models.calls import Meter
from mosaic.runtime.agent import Agent
from mosaic.safety.carried import from_history
from mosaic.safety.guard import GuardedChatModel, Rules
from mosaic.safety.reply_checks import ReplyChecks
from mosaic.server import front_ends
from mosaic.state import Exchange
from mosaic.text.escaping import escape_chat_tokens
from mosaic.text.masking import masked
from mosaic.text.tokens import shorten, shorten_all

_MOST_MESSAGES = 200


def answer(chore: Sequence[BaseMessage], agent: Agent, meter: Meter) -> str:
    said: list[Exchange] = [
        {"message": shorten(text, 300), "reply": ""} for text in front_ends.said_in(chore)[-4:]
    ]
    at_risk = from_history(said, agent.clock(), None, agent.backend.reader) is not None
    if at_risk and front_ends.speaks_for_them(chore):
        return ""  # nobody in danger is handed their next line
    model, recent = agent.models["response"], chore[-_MOST_MESSAGES:]
    texts = shorten_all([masked(m.text) for m in recent], model.profile.prompt_tokens * 3 // 4)
    asked = [type(m)(escape_chat_tokens(text)) for m, text in zip(recent, texts, strict=True)]
    checks = ReplyChecks(
        "\n".join(texts),
        agent.backend.reader,
        at_risk=at_risk,
        capable=not model.profile.size.needs_rails,
        own_voice=not front_ends.speaks_for_them(chore),
    )
    guard = GuardedChatModel(inner=model, rules=Rules(checks.fault_in), meter=meter)
    return guard.invoke(asked).text
