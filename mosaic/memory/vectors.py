"""The two vectors by which a memory is recalled. They are kept in its row, and erased with it."""

from collections.abc import Iterable, Sequence

import numpy as np

from mosaic.memory.backend import Backend
from mosaic.memory.classifiers import link_vectors
from mosaic.memory.store.records import Entry
from mosaic.models.encoders.pretrained import Vectors


def note_vectors(entries: Sequence[Entry], backend: Backend) -> None:
    """A message that was just read is still in the encoders' caches, so it costs nothing more."""
    if new := [entry for entry in entries if entry.link is None and entry.kind != "feeling"]:
        links = link_vectors([entry.text for entry in new], backend.reader)
        for entry, link in zip(new, links, strict=True):
            entry.link = link.astype("<f2").tobytes()
    _note_meanings(entries, backend)


def meanings_of(entries: Sequence[Entry], backend: Backend) -> Vectors:
    _note_meanings(entries, backend)
    return unpacked(entry.meaning for entry in entries)


def likeness(some: Sequence[Entry], others: Sequence[Entry]) -> Vectors:
    """The mean cosine of both vectors, for each of some and each of the others."""
    links = cosines(unpacked(e.link for e in some), unpacked(e.link for e in others))
    meanings = cosines(unpacked(e.meaning for e in some), unpacked(e.meaning for e in others))
    return (links + meanings) / 2


def cosines(some: Vectors, others: Vectors) -> Vectors:
    return np.asarray(np.einsum("id,jd->ij", some, others))


def unpacked(stored: Iterable[bytes | None]) -> Vectors:
    rows = [vector or b"" for vector in stored]
    return np.frombuffer(b"".join(rows), "<f2").reshape(len(rows), -1).astype(np.float32)


def _note_meanings(entries: Sequence[Entry], backend: Backend) -> None:
    if new := [entry for entry in entries if entry.meaning is None and entry.kind != "feeling"]:
        for entry, meaning in zip(new, backend.meaning([e.text for e in new]), strict=True):
            entry.meaning = meaning.astype("<f2").tobytes()
