"""The store, and the models that read and search it. Nothing loads until it is needed."""

from mosaic.affect.classifier import Classifier
from mosaic.memory.seeds import Seeds
from mosaic.memory.store.store import Store
from mosaic.models.chat import ChatModels, GivenModels
from mosaic.models.encoders.pretrained import (
    Embedder,
    Encoder,
    InstructedEncoder,
    PairScorer,
    shared,
)
from mosaic.models.encoders.reader import Reader
from mosaic.models.hub import MEANING_MODEL, PAIR_MODEL, RELEVANCE_MODEL
from mosaic.models.templates import Prompts
from mosaic.settings import Settings


class Backend:
    """All that memory needs."""

    def __init__(self, settings: Settings | None = None, model: GivenModels = None) -> None:
        self.settings = settings = settings or Settings()
        self.models = ChatModels(settings, model)
        self.prompts = Prompts(settings.prompts)
        self.reader = Reader(settings.device)
        self.pairs = shared(InstructedEncoder, PAIR_MODEL, settings.device)
        self.meaning = shared(Embedder, MEANING_MODEL, settings.device)
        self.embedder = shared(Embedder, settings.embedding_model, settings.device)
        self.relevance = shared(PairScorer, RELEVANCE_MODEL, settings.device)
        self.store = Store(settings, self.embedder)
        self.classifier = Classifier.of(settings)
        self.seeds = Seeds(settings.seeds or settings.home / "seeds.json", self.embedder)

    @property
    def encoders(self) -> list[Encoder]:
        return [self.reader.encoder, self.pairs, self.meaning, self.embedder, self.relevance]
