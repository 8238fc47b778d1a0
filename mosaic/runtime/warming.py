"""Does a first turn's slow work ahead of it."""

from collections.abc import Callable, Iterator
from typing import Any

from mosaic.runtime.agent import Agent
from mosaic.text.language import language_of


def warm_up(agent: Agent, until: Callable[[], bool] = lambda: False) -> None:
    """Load what a turn needs, and have the embedded engine read the fixed start of its prompts."""
    for _ in _steps(agent):
        if until():
            return


def _steps(agent: Agent) -> Iterator[object]:
    backend = agent.backend
    for encoder in (backend.reader, backend.embedder, backend.meaning, backend.pairs):
        yield encoder(["warm"])
    yield language_of("warm up")
    model = agent.models["response"]
    if (
        model.profile.grammars
        and model.profile.size.needs_rails
        and not agent.settings.resolve_method().chain_of_thought
    ):
        template = agent.prompts.choose(model.profile.size, "response")
        blank: dict[str, Any] = dict.fromkeys(agent.prompts.variables(template), "")
        blank |= {"persona": agent.settings.persona, "message": "Hello"}
        prompt = agent.prompts.render(template, **blank)
        yield model.chat.invoke(prompt, {"callbacks": []}, **model.sending(1))
