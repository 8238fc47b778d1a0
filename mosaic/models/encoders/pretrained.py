"""The local encoders. Each loads on first use, once for the whole process."""

import math
import re
import threading
from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import islice
from typing import Any, TypeVar

import numpy as np
from cachetools import LRUCache
from numpy.typing import NDArray

from mosaic.models.encoders import adapter
from mosaic.models.encoders.loading import placement, prepack, quieten_libraries
from mosaic.models.encoders.threads import on_encoding_thread, start_openmp
from mosaic.models.hub import fetching, revision_of

Vectors = NDArray[np.float32]
Loaded = TypeVar("Loaded")

# A CPU gains little from more, and whoever comes next, perhaps in a crisis, waits for one batch.
_BATCH = 8
_CPU_TOKENS = 256  # more at once spill out of its cache
_WORD = re.compile(r"\w+(?:['’]\w+)*")
_LOADING = threading.RLock()


class Encoder:
    def __init__(self, name: str, device: str | None) -> None:
        self.name = name
        self._device = device
        self._model: Any = None

    def load(self) -> Any:
        if self._model is None:
            with _LOADING, fetching(self.name):
                start_openmp()
                quieten_libraries()
                self._model = self._model or self._load_without_network_first()
        return self._model

    def _load_without_network_first(self) -> Any:
        device, dtype = placement(self._device)
        try:
            return on_encoding_thread(self._open, device, dtype, local_files_only=True)
        except (OSError, ValueError, TypeError):  # a download stays where Ctrl-C can reach it
            return self._open(device, dtype, local_files_only=False)

    def _open(self, device: str, dtype: Any, *, local_files_only: bool) -> Any:
        raise NotImplementedError


class TextEncoder(Encoder):
    """One vector a text. Recent texts are not encoded again: the stages of a turn share them."""

    def __init__(self, name: str, device: str | None) -> None:
        super().__init__(name, device)
        self._recent: LRUCache[int, Vectors] = LRUCache(2048)
        self._waiting: set[str] = set()
        self._lock = threading.Lock()

    def __call__(self, texts: Sequence[str]) -> Vectors:
        self.load()
        known = self._known(texts)
        new = sorted({text for text in texts if text not in known}, key=lambda t: (len(t), t))
        for start in range(0, len(new), _BATCH):  # between batches, others get their turn
            batch = new[start : start + _BATCH]
            with self._lock:
                self._waiting.update(batch)
            known |= on_encoding_thread(self._encode_with_waiting, batch)
        return np.stack([known[text] for text in texts])

    def forget(self) -> None:
        with self._lock:
            self._recent.clear()

    def _known(self, texts: Sequence[str]) -> dict[str, Vectors]:
        with self._lock:
            return {text: self._recent[hash(text)] for text in texts if hash(text) in self._recent}

    def _encode_with_waiting(self, texts: list[str]) -> dict[str, Vectors]:
        """Other callers' texts fill the batch, and they find them known when their turn comes."""
        known = self._known(texts)
        with self._lock:
            self._waiting.difference_update(texts)
            if not (new := [text for text in texts if text not in known]):
                return known
            new += islice(self._waiting, _BATCH - len(new))
            self._waiting.difference_update(new)
        encoded = dict(zip(new, map(np.copy, self._encode(new)), strict=True))
        with self._lock:
            self._recent.update({hash(text): vector for text, vector in encoded.items()})
        return known | encoded

    def _encode(self, texts: list[str]) -> Vectors:
        raise NotImplementedError


class Embedder(TextEncoder):
    """A sentence-transformers model: unit vectors whose dot product is likeness of meaning."""

    def words(self, text: str, contexts: Sequence[str]) -> tuple[list[str], Vectors]:
        """The text's words, and each word's vector as it is read after each context."""
        self.load()
        distinct = list(dict.fromkeys(contexts))
        spans = [word.span() for word in _WORD.finditer(text)] or [(0, len(text))]
        texts = [f"{context} {text}" for context in distinct]
        offsets, states = on_encoding_thread(self._tokens, texts)
        starts = (offsets[..., 0] - [[len(context) + 1] for context in distinct])[:, None]
        first, last = np.array(spans).T[:, None, :, None]
        pieces = ((first <= starts) & (starts < last)).astype(np.float32)
        vectors = np.einsum("cwt,ctd->cwd", pieces, states) / pieces.sum(-1, keepdims=True).clip(1)
        return [text[slice(*span)] for span in spans], vectors[list(map(distinct.index, contexts))]

    @cached_property
    def vocabulary(self) -> frozenset[str]:
        return frozenset(on_encoding_thread(self.load().tokenizer.get_vocab))

    def _tokens(self, texts: list[str]) -> tuple[NDArray[np.int64], Vectors]:
        """Where each token stands in its text, and its state."""
        import torch

        model = self.load()
        batch = model.tokenizer(
            texts, padding=True, truncation=True, return_offsets_mapping=True, return_tensors="pt"
        )
        offsets = batch.pop("offset_mapping").numpy()
        with torch.inference_mode():
            return offsets, model[0].auto_model(**batch.to(model.device))[0].float().cpu().numpy()

    def _encode(self, texts: list[str]) -> Vectors:
        encoded = self.load().encode(texts, batch_size=_BATCH, show_progress_bar=False)
        vectors = np.asarray(encoded, dtype=np.float32)
        return np.asarray(vectors / np.linalg.norm(vectors, axis=1, keepdims=True))

    def _open(self, device: str, dtype: Any, *, local_files_only: bool) -> Any:
        from sentence_transformers import SentenceTransformer

        model = SentenceTransformer(
            self.name,
            revision=revision_of(self.name),
            device=device,
            local_files_only=local_files_only,
            model_kwargs={"dtype": dtype},
        )
        return prepack(model, device, dtype)


class PairScorer(Encoder):
    """A cross-encoder: logits for pairs of texts that it reads together."""

    def __call__(self, pairs: Sequence[tuple[str, str]]) -> Vectors:
        scores = on_encoding_thread(
            self.load().predict, list(pairs), batch_size=_BATCH, show_progress_bar=False
        )
        return np.asarray(scores, dtype=np.float32)

    def _open(self, device: str, dtype: Any, *, local_files_only: bool) -> Any:
        from sentence_transformers import CrossEncoder

        model = CrossEncoder(
            self.name,
            revision=revision_of(self.name),
            device=device,
            max_length=256,
            local_files_only=local_files_only,
            model_kwargs={"dtype": dtype},
        )
        return prepack(model, device, dtype)


class InstructedEncoder(TextEncoder):
    """The encoder half of an instruction-tuned T5: a text as seen in the light of a question."""

    def _encode(self, texts: list[str]) -> Vectors:
        import torch

        tokenizer, model = self.load()
        room = _CPU_TOKENS if model.device == "cpu" else math.inf
        rows: list[list[list[int]]] = []
        for tokens in tokenizer(texts, truncation=True).input_ids:
            if not rows or sum(map(len, rows[-1])) >= room:
                rows.append([])
            rows[-1].append(tokens)
        with torch.inference_mode():
            return np.vstack([model(row).numpy() for row in rows])

    def _open(self, device: str, dtype: Any, *, local_files_only: bool) -> Any:
        from transformers import AutoTokenizer, T5EncoderModel

        from mosaic.models.encoders.unpadded import UnpaddedEncoder

        source = {"revision": revision_of(self.name), "local_files_only": local_files_only}
        model = T5EncoderModel.from_pretrained(self.name, use_safetensors=True, **source)
        tokenizer = AutoTokenizer.from_pretrained(self.name, **source)
        return tokenizer, UnpaddedEncoder(model, device, dtype)


class TunedEncoder(TextEncoder):
    """A multilingual encoder with our adapter, which was tuned together with the heads."""

    def _encode(self, texts: list[str]) -> Vectors:
        import torch

        tokenizer, model = self.load()
        batch = tokenizer(texts, padding=True, truncation=True, return_tensors="pt")
        with torch.inference_mode():
            return np.asarray(adapter.pooled(model, batch.to(model.device)).cpu().numpy())

    def _open(self, device: str, dtype: Any, *, local_files_only: bool) -> Any:
        from transformers import AutoModel, AutoTokenizer

        source = {"revision": revision_of(self.name), "local_files_only": local_files_only}
        model = AutoModel.from_pretrained(self.name, dtype=dtype, use_safetensors=True, **source)
        adapter.merge(adapter.FILE, model)
        tokenizer = AutoTokenizer.from_pretrained(self.name, **source)
        return tokenizer, prepack(model.to(device), device, dtype)


_shared: dict[tuple[object, str, str | None], Any] = {}
stand_ins: dict[object, Any] = {}
"""What `mosaic.testing` puts in the place of each kind."""


def shared(kind: Callable[[str, str | None], Loaded], name: str, device: str | None) -> Loaded:
    """The process's one copy of an encoder."""
    kind = stand_ins.get(kind, kind)
    encoder: Loaded = _shared.setdefault((kind, name, device), kind(name, device))
    return encoder
