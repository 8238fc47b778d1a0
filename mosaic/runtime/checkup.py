"""Whether this installation can hold a conversation. It downloads nothing."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Literal

from langchain_core.messages import HumanMessage

from mosaic.errors import MosaicError
from mosaic.memory.backend import Backend
from mosaic.memory.checking import faults
from mosaic.memory.store.migrations import format_version
from mosaic.models import calls, hub
from mosaic.runtime.agent import Agent
from mosaic.settings import EMBEDDED_MODEL, ROLES, Role, Settings

_NOT_YET = "not downloaded yet; `mosaic models pull` or the first chat fetches it"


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
            yield _try(subject, partial(_greet, agent, roles[0]))


def _try(subject: str, check: Callable[[], str]) -> Finding:
    try:
        return Finding("ok", subject, check())
    except MosaicError as error:
        return Finding("problem", subject, str(error))


def _store(backend: Backend) -> str:
    backend.store.check()
    place = "PostgreSQL and Chroma" if backend.settings.database_url else backend.settings.home
    return f"{place}, format {format_version()}"


def _greet(agent: Agent, role: Role) -> str:
    model = agent.models[role]
    list(calls.stream(model, [HumanMessage("Say only: ready")], calls.Meter()))
    size, context = model.profile.size.name, model.profile.context_tokens
    return f"{model.name} answers; it is taken as {size}, with a context of {context:,} tokens"
