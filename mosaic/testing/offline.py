"""Runs the real graph and store, with stand-ins for every model."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from unittest.mock import patch

from mosaic.memory.backend import Backend
from mosaic.models.chat import GivenModels
from mosaic.settings import ROLES, Settings
from mosaic.testing.encoders import stand_in_encoders
from mosaic.testing.scripted import ScriptedChatModel


@contextmanager
def offline(*replies: str) -> Iterator[ScriptedChatModel]:
    """Whatever is built inside shares a new, empty store, and downloads and calls nothing.

    The model that it yields says `replies` in place of any chat model that the settings name.
    """
    scripted = ScriptedChatModel(replies=[*replies]) if replies else ScriptedChatModel()
    build = Backend.__init__

    def built_offline(
        backend: Backend, settings: Settings | None = None, model: GivenModels = None
    ) -> None:
        given: Any = dict.fromkeys(ROLES, scripted) | model if isinstance(model, dict) else model
        untaught = (settings or Settings()).model_copy(update={"examples": Path(home, "examples")})
        build(backend, untaught.scratch(Path(home)), given or scripted)

    with (
        TemporaryDirectory(ignore_cleanup_errors=True) as home,
        stand_in_encoders(),
        patch.object(Backend, "__init__", built_offline),
    ):
        yield scripted
