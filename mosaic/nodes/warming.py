"""Does a first turn's slow work ahead of it."""

from collections.abc import Callable, Iterator
from typing import Any

from mosaic.affect.perception import unread
from mosaic.language import language_of
from mosaic.nodes.briefing import Recollection
from mosaic.nodes.small_model import RECALLING_SLOT
from mosaic.services.container import Services
from mosaic.settings import Role


def warm_up(services: Services, until: Callable[[], bool] = lambda: False) -> None:
    """Load what a turn needs, and have the embedded engine read the fixed start of its prompts."""
    for _ in _steps(services):
        if until():
            return


def _steps(services: Services) -> Iterator[object]:
    yield services.reader(["warm"])
    yield services.embedder(["warm"])
    yield language_of("warm up")
    blank = {"message": "", "aim": "", "screens": False, "perception": unread("")}
    empty = dict.fromkeys(("earlier", "history", "instructions", "memories", "patterns"), ())
    starts: list[tuple[Role, dict[str, Any], dict[str, Any]]] = [
        ("response", {}, {}),
        ("response", {"memories": [Recollection("", "")]}, RECALLING_SLOT),
        ("cognition", {}, {}),
    ]
    for role, variables, slot in starts:
        model = services.models[role]
        if model.embedded and not services.settings.resolve_method().chain_of_thought:
            given = {"persona": services.settings.persona, **blank, **empty, **variables}
            prompt, options = services.prompts.render(role, **given), model.sending(**slot)
            yield model.chat.invoke(
                prompt, {"callbacks": []}, **options, **model.writing_at_most(1)
            )
