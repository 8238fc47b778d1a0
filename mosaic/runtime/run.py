"""What a stage is given besides the state."""

import logging
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from typing import TYPE_CHECKING, Any
from zoneinfo import ZoneInfo

from langchain_core.messages import BaseMessage
from langchain_core.runnables import RunnableConfig
from langgraph.runtime import Runtime

from mosaic import errors
from mosaic.context import DEVELOPER, Context
from mosaic.errors import ModelError, ModelOutputError, ModelRejectedError, SettingsError
from mosaic.memory.backend import Backend
from mosaic.memory.conversation import person_key
from mosaic.memory.threads import SOMEONE_ELSES
from mosaic.models import calls
from mosaic.models.chat import RoleModel
from mosaic.models.profiles import ModelProfile, SizeClass, size_class
from mosaic.runtime.agent import Agent
from mosaic.runtime.telemetry import step_of
from mosaic.safety.events import RiskEvent, notify
from mosaic.safety.levels import is_new
from mosaic.settings import Method, Role
from mosaic.state import Failure, Risk, State, Turn

if TYPE_CHECKING:
    from mosaic.maps.panel import Panel

Update = dict[str, Any]


@dataclass(frozen=True)
class Host:
    """The agent that writes the reply, under the middleware."""

    model: RoleModel
    messages: Sequence[BaseMessage]
    """What it sends anyway."""
    tool_tokens: int


@dataclass
class Run:
    """One stage's view of one run."""

    agent: Agent
    runtime: Runtime[Any]
    config: RunnableConfig
    failures: Sequence[Failure] = ()
    host: Host | None = None
    meter: calls.Meter = field(default_factory=calls.Meter)

    @property
    def backend(self) -> Backend:
        return self.agent.backend

    @cached_property
    def context(self) -> Context:
        return Context.of(self.runtime.context)

    @cached_property
    def method(self) -> Method:
        tunable = {"top_k", "min_relevance", "diversity"}
        changes = self.context.model_dump(include=tunable, exclude_none=True)
        return self.backend.settings.resolve_method(self.context.profile, **changes)

    @cached_property
    def panel(self) -> "Panel":
        return self.agent.panel(self.backend.settings.resolve_maps(self.context.profile))

    @property
    def user_id(self) -> str | None:
        return identity(self._authenticated, self.context)

    def person_of(self, turn: Turn) -> str | None:
        """Whose memory the turn uses. Over a server, the state is the caller's to rewrite."""
        signed_in = identity(self._authenticated, Context())
        if signed_in and turn["person"] not in (None, person_key(signed_in)):
            raise errors.InputError(SOMEONE_ELSES)
        return turn["person"]

    @property
    def _authenticated(self) -> str | None:
        server = self.runtime.server_info
        return server.user.identity if server and server.user else None

    @property
    def thread_id(self) -> str | None:
        thread = self.config.get("configurable", {}).get("thread_id")
        return None if thread in (None, "") else str(thread)

    def now(self) -> datetime:
        zone = self.context.timezone
        return self.agent.clock().astimezone(ZoneInfo(zone) if zone else None)

    def size_class(self, role: Role) -> SizeClass:
        if role == "response" and self.agent.host_writes:
            return size_class(self.agent.settings)
        return self.agent.models.size_class(role)

    def profile(self, role: Role) -> ModelProfile:
        if role == "response" and self.host:
            return self.host.model.profile
        return self.agent.models.profile(role)

    @property
    def history_tokens(self) -> int:
        chosen = self.method.history_tokens
        return self.size_class("response").history_tokens if chosen is None else chosen

    def memory_tokens(self, role: Role) -> int:
        """How much this role may be given, besides what is recalled for the message."""
        if not self.method.top_k:
            return 0
        if self.method.memory_tokens is not None:
            return self.method.memory_tokens
        return 0 if self.agent.own_recall else self.size_class(role).memory_tokens

    @property
    def gives_standing_facts(self) -> bool:
        """Whether a reply gets what is pinned and what is due."""
        ours = not self.agent.own_recall or bool(self.method.memory_tokens)
        return ours and bool(self.method.top_k) and "semantic" in self.method.tiers

    def share(self, role: Role) -> int:
        """The most tokens for any one part of an analysing prompt, such as the message."""
        return self.profile(role).prompt_tokens // 4

    def alert(self, risk: Risk) -> None:
        if self.agent.on_risk and is_new(risk):
            notify(self.agent.on_risk, self.risk_event(risk))

    def risk_event(self, risk: Risk) -> RiskEvent:
        return RiskEvent(self.user_id, self.thread_id, risk["level"], risk["kind"], risk["about"])

    def model(self, role: Role) -> RoleModel:
        """The role's model, unless it has failed in this turn: nobody waits for it twice."""
        if role == "response" and self.host:
            return self.host.model
        for failure in self.failures:
            if failure["error"] == ModelRejectedError.__name__:
                raise revive(failure)
        try:
            model = self.agent.models[role]
        except SettingsError as error:  # someone in crisis still gets their reply
            raise ModelRejectedError(str(error)) from error
        self.meter.model = model.name
        for failure in self.failures:
            if failure["model"] == model.name:
                raise revive(failure)
        return model

    def ask(
        self,
        role: Role,
        prompt: str,
        form: type[calls.Answer],
        choices: Mapping[str, Sequence[object]] | None = None,
        **variables: Any,
    ) -> calls.Answer | None:
        """The model's answer, or None if the stage must fall back. The trace then says why."""
        prompts = self.agent.prompts
        messages = prompts.render(prompts.choose(self.size_class(role), prompt), **variables)
        with self.noting_failure():
            return calls.ask(self.model(role), messages, form, self.meter, choices)
        return None

    @contextmanager
    def noting_failure(self) -> Iterator[None]:
        try:
            yield
        except ModelError as error:
            self.meter.error = error

    @contextmanager
    def sparing_the_safe_reply(self, risk: Risk) -> Iterator[None]:
        """For someone at risk, whatever goes wrong with memory is logged, and the turn goes on."""
        try:
            yield
        except Exception as error:
            if risk["level"] == "none" or isinstance(error, errors.InputError):
                raise
            cause = error if isinstance(error, errors.MosaicError) else type(error).__name__
            logging.getLogger("mosaic").error("Memory failed in a turn at risk: %s", cause)

    def report(self, node: str) -> Update:
        """This stage's step for the trace, and any failure that later stages should know of."""
        step, error = step_of(node, self.meter), self.meter.error
        if error is None or isinstance(error, ModelOutputError):
            return {"trace": [step]}
        return {"trace": [step], "failures": [failure_of(error, self.meter.model)]}


Stage = Callable[[State, Run], Update]


def identity(authenticated: str | None, context: Context) -> str | None:
    """An authenticated identity overrides whatever the caller claims."""
    return authenticated if authenticated not in (None, "", DEVELOPER) else context.user_id


def failure_of(error: errors.MosaicError, model: str | None = None) -> Failure:
    return {"error": type(error).__name__, "message": str(error), "model": model}


def revive(failure: Failure) -> Exception:
    error: Exception = getattr(errors, failure["error"])(failure["message"])
    return error
