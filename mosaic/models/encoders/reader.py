"""Encodes a message once, for both perception and the risk screen."""

from collections.abc import Iterable, Sequence

import numpy as np

from mosaic.models.encoders.pretrained import Embedder, TunedEncoder, Vectors, shared
from mosaic.models.hub import MEANING_MODEL, READING_MODEL
from mosaic.text.escaping import storable
from mosaic.text.language import NAMES
from mosaic.text.sentences import passages

LANGUAGES = frozenset(NAMES)  # those of the examples that it was tuned on
PASSAGE_CHARACTERS = 450  # about the longest of them


class Reader:
    """Features of short texts, from which the heads tell feeling, risk and a reply's faults."""

    def __init__(self, device: str | None) -> None:
        self.encoder = shared(TunedEncoder, READING_MODEL, device)
        self.meaning = shared(Embedder, MEANING_MODEL, device)

    def __call__(self, texts: Sequence[str]) -> Vectors:
        return self.encoder(texts)

    def whole(self, message: str) -> Vectors:
        """One vector for a message of any length."""
        parts = passages(message, PASSAGE_CHARACTERS)
        return np.asarray(np.average(self(parts), axis=0, weights=[len(p) + 1 for p in parts]))

    def read_ahead(self, messages: Iterable[str]) -> None:
        """Encode a batch at once, which is quicker than the one at a time that follows."""
        starts = (storable(message)[:2000] for message in messages)
        if parts := [part for start in starts for part in passages(start, PASSAGE_CHARACTERS)]:
            self(parts)
