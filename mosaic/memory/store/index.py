"""A person's Chroma collections, one a tier. They hold ids and vectors, and no text."""

import math
from collections.abc import Collection, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import cache
from typing import Any

import numpy as np
from pydantic import HttpUrl

from mosaic.errors import StoreError
from mosaic.models.encoders.pretrained import Vectors
from mosaic.state import TIERS, Tier

BATCH = 2000
# Opening an index redoes every addition since it was last saved: by default, up to a thousand.
_SAVED_EVERY = 16
_IDS_A_PAGE = 20_000


class VectorIndex:
    """Used only while the person's lock is held. Nothing is opened until it is needed."""

    def __init__(self, prefix: str = "") -> None:
        self._prefix = prefix
        self._collections: dict[Tier, Any] = {}

    def add(self, tier: Tier, ids: Sequence[str], vectors: Vectors) -> None:
        with self._collection(tier) as collection:
            collection.upsert(ids=list(ids), embeddings=vectors)

    def count(self, tier: Tier) -> int:
        with self._collection(tier) as collection:
            return int(collection.count())

    def nearest(self, tier: Tier, vector: Vectors, count: int) -> dict[str, float]:
        """The cosine of each of the nearest ids, best first."""
        with self._collection(tier) as collection:
            found = collection.query([vector], n_results=count, include=["distances"])
        return {
            id_: 1 - gap for id_, gap in zip(found["ids"][0], found["distances"][0], strict=True)
        }

    def ids(self, tier: Tier) -> set[str]:
        found: set[str] = set()
        for offset in range(0, self.count(tier), _IDS_A_PAGE):
            with self._collection(tier) as collection:
                found.update(collection.get(include=[], limit=_IDS_A_PAGE, offset=offset)["ids"])
        return found

    def erase(self, tier: Tier, ids: Collection[str]) -> None:
        """Chroma's delete only marks a row, so it is overwritten until that has to be saved."""
        for start in range(0, len(ids), BATCH):
            batch = [*ids][start : start + BATCH]
            with self._collection(tier) as collection:
                size = len(collection.get(batch[:1], include=["embeddings"])["embeddings"][0])
                noise = np.random.default_rng().standard_normal((len(batch), size), np.float32)
                for _ in range(math.ceil(_SAVED_EVERY / len(batch))):
                    collection.upsert(ids=batch, embeddings=noise)
                collection.delete(ids=batch)

    def is_intact(self) -> bool:
        return True

    def close(self) -> None:
        self._collections.clear()

    def discard(self) -> None:
        raise NotImplementedError

    def _client(self) -> AbstractContextManager[Any]:
        raise NotImplementedError

    @contextmanager
    def _collection(self, tier: Tier) -> Iterator[Any]:
        with self._client() as client:
            if tier not in self._collections:
                self._collections[tier] = _opened(client, self._prefix + tier)
            yield self._collections[tier]


def _opened(client: Any, name: str) -> Any:
    saving = {"sync_threshold": _SAVED_EVERY}
    collection = client.get_or_create_collection(
        name, configuration={"hnsw": {"space": "cosine", **saving}}, embedding_function=None
    )
    if not saving.items() <= collection.configuration_json["hnsw"].items():
        collection.modify(configuration={"hnsw": saving})
    return collection


class ServedIndex(VectorIndex):
    """Collections on a Chroma server that the workers share."""

    def __init__(self, url: HttpUrl, person: str) -> None:
        super().__init__(f"{person}-")
        self._url = url

    def check(self) -> None:
        with self._client() as client:
            client.heartbeat()

    def discard(self) -> None:
        from chromadb.errors import NotFoundError

        self.close()
        for tier in TIERS:
            with self._client() as client, suppress(NotFoundError):
                client.delete_collection(self._prefix + tier)

    @contextmanager
    def _client(self) -> Iterator[Any]:
        try:
            yield _connect(str(self._url).rstrip("/"))
        except Exception as error:  # its client raises bare `Exception`s too
            raise StoreError(
                f"The Chroma server at {self._url.host} (MOSAIC_CHROMA_URL) cannot be used: "
                f"{type(error).__name__}"
            ) from error


@cache
def _connect(url: str) -> Any:
    import chromadb
    import httpx

    client = chromadb.HttpClient(url, settings=chromadb.Settings(anonymized_telemetry=False))
    client._server._session.timeout = httpx.Timeout(60)  # it has none, and no setting for one
    return client
