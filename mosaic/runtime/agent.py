"""What stays the same from run to run."""

import copy
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import partial
from typing import TYPE_CHECKING, Self

from mosaic.memory.backend import Backend
from mosaic.memory.consolidation import WhenIdle
from mosaic.memory.retrieval.ranking import Reranker, rerank
from mosaic.models.chat import GivenModels, RoleModel
from mosaic.models.encoders.pretrained import Embedder, shared
from mosaic.models.encoders.threads import start_openmp
from mosaic.models.hub import MAPS_MODEL
from mosaic.safety.events import RiskCallback
from mosaic.settings import Maps, Settings

if TYPE_CHECKING:
    from mosaic.maps.panel import Panel


@dataclass
class Agent:
    """The models, the prompts and the store. Nothing is loaded until it is needed."""

    settings: Settings = field(default_factory=Settings)
    model: GivenModels = None
    reranker: Reranker = rerank
    on_risk: RiskCallback | None = None
    observes_only: bool = False
    host_writes: bool = False
    """Whether a host agent's model writes the replies, as under the middleware."""
    own_stages: frozenset[str] = frozenset()
    """The names of those that the caller replaced."""
    clock: Callable[[], datetime] = field(default=partial(datetime.now, UTC))

    def __post_init__(self) -> None:
        self.backend = Backend(self.settings, self.model)
        self.models, self.prompts = self.backend.models, self.backend.prompts
        self.when_idle = WhenIdle()
        self._panels: dict[str, Panel] = {}

    def filled_with(self, model: RoleModel) -> Self:
        """The same agent and store, with this model in each role that the user chose none for."""
        filled = copy.copy(self)
        filled.backend = copy.copy(self.backend)
        filled.models = filled.backend.models = self.models.filled_with(model)
        return filled

    @property
    def own_recall(self) -> bool:
        """Whether the caller chooses the memories, so that by default we add none."""
        return self.reranker is not rerank or "event" in self.own_stages

    def panel(self, settings: Maps) -> "Panel":
        """MAPS, which is not even imported until it is used."""
        start_openmp()
        from mosaic.maps.panel import Panel

        if (key := settings.model_dump_json()) not in self._panels:
            self._panels[key] = Panel(settings, shared(Embedder, MAPS_MODEL, self.settings.device))
        return self._panels[key]
