"""Owns the models and the store. Nothing is loaded until it is needed."""

from typing import TYPE_CHECKING

from mosaic.affect.classifier import Classifier
from mosaic.memory.seeds import Seeds
from mosaic.memory.store import Store
from mosaic.models.chat import ChatModels, GivenModels
from mosaic.models.encoders import Embedder, Encoder, PairScorer, shared
from mosaic.models.hub import MAPS_MODEL, RELEVANCE_MODEL
from mosaic.models.reader import Reader
from mosaic.models.threads import start_openmp
from mosaic.prompts import Prompts
from mosaic.settings import Maps, Settings

if TYPE_CHECKING:
    from mosaic.maps.panel import Panel


class Services:
    """Everything that the stages share."""

    def __init__(self, settings: Settings | None = None, model: GivenModels = None) -> None:
        self.settings = settings or Settings()
        device = self.settings.device
        self.models = ChatModels(self.settings, model)
        self.prompts = Prompts(self.settings.prompts)
        self.reader = Reader(device)
        self.embedder = shared(Embedder, self.settings.embedding_model, device)
        self.relevance = shared(PairScorer, RELEVANCE_MODEL, device)
        self.store = Store(self.settings, self.embedder)
        self.taught_file = (self.settings.examples or self.settings.home / "examples") / "head.npz"
        self._panels: dict[str, Panel] = {}
        self.classifier = Classifier(self.reader, self.taught_file)
        self.seeds = Seeds(self.settings.seeds or self.settings.home / "seeds.json", self.embedder)

    def panel(self, settings: Maps) -> "Panel":
        """MAPS, which is not even imported until it is used."""
        start_openmp()
        from mosaic.maps.panel import Panel

        if (key := settings.model_dump_json()) not in self._panels:
            self._panels[key] = Panel(settings, shared(Embedder, MAPS_MODEL, self.settings.device))
        return self._panels[key]

    @property
    def encoders(self) -> list[Encoder]:
        reading = [self.reader.instructed, self.reader.meaning]
        return [*reading, self.embedder, self.relevance]
