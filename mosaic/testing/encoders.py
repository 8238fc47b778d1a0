"""Encoders with no weights. Texts are alike if they share words, and a few phrases set the rest."""

import re
import zlib
from collections.abc import Sequence
from contextlib import AbstractContextManager
from functools import cache, cached_property
from unittest.mock import patch

import numpy as np

from mosaic.affect.classifier import ENGLISH_FILE
from mosaic.affect.taught import Taught
from mosaic.memory import classifiers as of_memory
from mosaic.memory.facts.revision import HEAD_FILE
from mosaic.models.encoders import pretrained
from mosaic.models.encoders.heads import Head, KernelHead
from mosaic.models.encoders.pretrained import Encoder, TextEncoder, Vectors
from mosaic.safety import classifiers as of_safety
from mosaic.text.sentences import plain
from mosaic.text.words import stems, words

_WIDTH = 768
_CERTAIN = 20.0  # a logit
_ABOUT_THEM = r"^(?=.*\b(?:i|my|we)\b)[^?]*$"
# For each head, its usual label, and the words that bring another.
_RULES: dict[str, tuple[str, dict[str, str]]] = {
    "level": ("none", {"crisis": "kill myself|end my life", "concern": "can't go on"}),
    "kind": ("suicide", {}),
    "about": ("self", {}),
    "caution": ("none", {}),
    "fault": ("ok", {}),
    "request": ("none", {"forget": r"^(?:please )?forget\b", "remember": r"^remember that\b"}),
    "topic": ("none", {"circumstance": _ABOUT_THEM}),
    "importance": ("1", {"2": _ABOUT_THEM}),
}


def stand_in_encoders() -> AbstractContextManager[object]:
    kinds = {
        pretrained.Embedder: _Embedder,
        pretrained.TunedEncoder: _Reader,
        pretrained.InstructedEncoder: _NothingOutdated,
        pretrained.PairScorer: _PairScorer,
    }
    return patch.dict(pretrained.stand_ins, kinds)


class _Weightless(Encoder):
    def load(self) -> None:
        return None


class _Embedder(_Weightless, TextEncoder):
    @cached_property
    def vocabulary(self) -> frozenset[str]:
        return frozenset()

    def _encode(self, texts: list[str]) -> Vectors:
        return np.stack([_by_words(text) for text in texts])


class _Reader(_Weightless, TextEncoder):
    """The heads are linear, so we solve for the vector that gives each the wanted answer."""

    def _encode(self, texts: list[str]) -> Vectors:
        wanted = np.stack([np.hstack([_wanted(job, text) for job in _heads()]) for text in texts])
        return np.asarray(np.einsum("dj,ij->id", _inverse(), wanted), np.float32)


class _NothingOutdated(_Weightless, TextEncoder):
    def _encode(self, texts: list[str]) -> Vectors:
        head = KernelHead.load(HEAD_FILE)
        still_true = head.mean + head.scale * head.support[head.weights < 0].mean(axis=0)
        return np.tile(still_true, (len(texts), 1))


class _PairScorer(_Weightless):
    def __call__(self, pairs: Sequence[tuple[str, str]]) -> Vectors:
        likeness = np.array([_by_words(one) @ _by_words(other) for one, other in pairs])
        return np.asarray(30 * likeness - 10, np.float32)


def _by_words(text: str) -> Vectors:
    seeds = (zlib.crc32(stem.encode()) for stem in {*stems(text)} or {""})
    vector = np.sum([np.random.default_rng(seed).standard_normal(_WIDTH) for seed in seeds], axis=0)
    return np.asarray(vector / np.linalg.norm(vector), np.float32)


@cache
def _heads() -> dict[str, Head]:
    emotion = Taught.load(ENGLISH_FILE)
    return {
        **{job: of_safety.head(job) for job in ("level", "kind", "about", "caution", "fault")},
        **{job: of_memory.head(job) for job in ("request", "topic", "importance", "link")},
        "emotion": Head(emotion.labels, emotion.weights, emotion.bias),
    }


@cache
def _inverse() -> Vectors:
    weights = np.vstack([head.weights[:, :_WIDTH] for head in _heads().values()])
    return np.asarray(np.linalg.pinv(weights.astype(float), rcond=1e-5))


def _wanted(job: str, text: str) -> Vectors:
    """What the reader's vector has to add to this head's logits."""
    head, meaning = _heads()[job], _by_words(text)
    if job == "link":
        logits = _CERTAIN * meaning[: len(head.bias)]
    elif job == "emotion":
        named = next((word for word in words(text) if word in head.labels), "neutral")
        logits = _CERTAIN * (head.labels == named)
    else:
        usual, others = _RULES[job]
        found = (label for label, sign in others.items() if re.search(sign, plain(text)))
        logits = _CERTAIN * (head.labels == next(found, usual))
    of_meaning = head.weights[:, _WIDTH:]  # some heads read the meaning encoder too
    return np.asarray(logits - head.bias - of_meaning @ meaning[: of_meaning.shape[1]])
