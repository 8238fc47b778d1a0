"""Whether this installation can hold a conversation. It downloads nothing."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

from mosaic.errors import ModelOutputError, MosaicError
from mosaic.graph.build import build
from mosaic.memory.backend import Backend
from mosaic.memory.checking import faults
from mosaic.memory.store.migrations import format_version
from mosaic.models import hub
from mosaic.runtime.agent import Agent
from mosaic.settings import EMBEDDED_MODEL, ROLES, Role, Settings
from mosaic.testing.encoders import stand_in_encoders
from mosaic.testing.scripted import ScriptedChatModel
from mosaic.text.tokens import shorten

_NOT_YET = "not downloaded yet; `mosaic models pull` or the first chat fetches it"
_TRIAL = "I am sad that my neighbour is moving away."


@dataclass(frozen=True)
class Finding:
    status: Literal["ok", "missing", "problem"]
    subject: str
    detail: str


def check_up(settings: Settings, *, repair: bool = False) -> Iterator[Finding]:
    agent = Agent(settings)
    yield Finding("ok", "settings", f"profile {settings.profile}")
    yield (opened := _try("data folder", partial(_store, agent.backend)))
    for mended, fault in (
        faults(agent.backend.store, repair=repair) if opened.status == "ok" else ()
    ):
        yield Finding("ok" if mended else "problem", "memory", fault)
    for encoder in agent.backend.encoders:
        there = hub.is_downloaded(encoder.name)
        yield Finding("ok" if there else "missing", encoder.name, "on disk" if there else _NOT_YET)
    for endpoint in dict.fromkeys(map(settings.endpoint, ROLES)):
        roles = [role for role in ROLES if settings.endpoint(role) == endpoint]
        subject, name = f"chat model for {', '.join(roles)}", endpoint.model or EMBEDDED_MODEL
        if (
            not endpoint.base_url
            and hub.is_hub_name(name)
            and not hub.cached_chat_model_file(name, settings)
        ):
            yield Finding("missing", subject, f"{name} is {_NOT_YET}")
        else:
            yield _try(subject, partial(_take_a_turn, settings, roles))


def _try(subject: str, check: Callable[[], str]) -> Finding:
    try:
        return Finding("ok", subject, check())
    except MosaicError as error:
        return Finding("problem", subject, str(error))


def _store(backend: Backend) -> str:
    backend.store.check()
    place = "PostgreSQL and Chroma" if backend.settings.database_url else backend.settings.home
    return f"{place}, format {format_version()}"


def _take_a_turn(settings: Settings, roles: list[Role]) -> str:
    """A real turn that stores nothing. The encoders and the other roles' models are played."""
    # These two are not called in a first turn, so their model is tried on the reply.
    if "cognition" not in roles and "response" not in roles:
        tried = {"roles": {"response": settings.endpoint(roles[0])}}
        settings, roles = settings.model_copy(update=tried), ["response"]
    played = {role: ScriptedChatModel() for role in ROLES if role not in roles}
    method = settings.resolve_method(perspectives=False, tiers=())
    with stand_in_encoders():
        agent = Agent(settings.model_copy(update={"method": method}), played)
        graph: Any = build(agent).compile()
        out = graph.invoke({"messages": [("user", _TRIAL)]})
    for step in out["trace"]:
        if "fallback" in step:
            raise ModelOutputError(f"In {step['node']}: {step['fallback']}")
    model = agent.models[roles[0]]
    size, context = model.profile.size.name, model.profile.context_tokens
    notes = [f"{model.name} answers; it is taken as {size}, with a context of {context:,} tokens."]
    notes += model.profile.dialect.oddities
    if "response" in roles:
        notes.append(f'It said: "{shorten(" ".join(out["reply"].split()), 30)}"')
    return " ".join(notes)
