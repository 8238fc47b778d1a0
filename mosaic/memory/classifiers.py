"""The packaged heads that tell what in a message lasts, and what it asks of memory."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from mosaic.models.encoders.heads import Head, Projection
from mosaic.models.encoders.pretrained import Vectors
from mosaic.models.encoders.reader import PASSAGE_CHARACTERS, Reader
from mosaic.state import RequestKind

HEADS = Path(__file__).with_name("heads")
BEARING_FILE = HEADS / "bearing.npz"


def head(job: str) -> Head:
    return Head.load(HEADS / f"{job}.npz")


def features_of(texts: Sequence[str], reader: Reader) -> Vectors:
    """What the heads for topic and importance read."""
    reader.read_ahead(texts)
    return np.hstack([[reader.whole(text) for text in texts], reader.meaning(texts)])


def topics_of(text: str, reader: Reader) -> dict[str, float]:
    return head("topic")(features_of([text], reader)[0])


def importance_of(text: str, reader: Reader) -> float:
    """From 0, for what is not worth knowing a month on, to 3, for what a friend never forgets."""
    chances = head("importance")(features_of([text], reader)[0])
    return sum(int(level) * chance for level, chance in chances.items())


def request_in(message: str, reader: Reader, chance: float = 0.7) -> RequestKind | None:
    if len(message) > PASSAGE_CHARACTERS:
        return None
    chances = head("request")(reader.whole(message))
    return next((kind for kind, p in chances.items() if p >= chance and kind != "none"), None)


def link_vectors(texts: Sequence[str], reader: Reader) -> Vectors:
    """Unit vectors, in which a message lies near the earlier ones that bear on it."""
    reader.read_ahead(texts)
    vectors = head("link").logits(np.array([reader.whole(text) for text in texts], np.float32))
    return np.asarray(vectors / np.linalg.norm(vectors, axis=1, keepdims=True))


def bearing_of(links: Vectors, meanings: Vectors) -> list[Vectors]:
    """For each of the two vectors, the way from a brewery tour to six years sober."""
    turned = Projection.load(BEARING_FILE)(np.hstack([links, meanings]))
    return np.hsplit(turned, [links.shape[1]])
