"""Small classifiers over the reader's features, kept as plain arrays.

They predict with `einsum`, on one thread, since BLAS's threads would spin against PyTorch's.
"""

import csv
from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from mosaic.files import replacing
from mosaic.models.encoders.pretrained import Vectors

_KERNEL_WIDTH = 2
_STEPS_PER_DEVIATION = 24  # of the 8-bit support vectors


@dataclass(frozen=True)
class Stored:
    """A dataclass of arrays, saved without pickle."""

    @classmethod
    def load(cls, file: Path) -> Self:
        return cls._load(file, file.stat().st_mtime_ns)

    @classmethod
    @lru_cache(maxsize=32)
    def _load(cls, file: Path, version: int) -> Self:
        with np.load(file) as arrays:
            return cls(**arrays)

    def save(self, file: Path) -> None:
        with replacing(file) as out:
            np.savez_compressed(out, **{f.name: getattr(self, f.name) for f in fields(self)})


@dataclass(frozen=True)
class Head(Stored):
    """A linear model: a probability for each label."""

    labels: NDArray[np.str_]
    weights: Vectors
    bias: Vectors

    def __call__(self, features: Vectors) -> dict[Any, float]:
        logits = self.logits(features)
        odds = np.exp(logits - logits.max())
        return dict(zip(self.labels.tolist(), (odds / odds.sum()).tolist(), strict=True))

    def logits(self, features: Vectors) -> Vectors:
        return np.asarray(np.einsum("jd,...d->...j", self.weights, features) + self.bias)

    def label(self, features: Vectors, but: str | None = None) -> Any:
        chances = self(features)
        return max(chances.keys() - {but}, key=chances.__getitem__)

    @classmethod
    def fit(cls, features: Vectors, labels: Sequence[str], strength: float = 10) -> Self:
        from sklearn.linear_model import LogisticRegression

        mean, scale = _standard(features)
        scale *= np.sqrt(features.shape[1])  # the whole vector at about unit length
        model = LogisticRegression(C=strength, max_iter=1000).fit((features - mean) / scale, labels)
        weights = model.coef_ / scale
        bias = model.intercept_ - weights @ mean
        if len(weights) == 1:
            weights, bias = np.vstack([0 * weights, weights]), np.hstack([0, bias])
        return cls(model.classes_, weights.astype(np.float32), bias.astype(np.float32))

    @classmethod
    def discriminant(
        cls, features: Vectors, labels: Sequence[str], shrinkage: float, temperature: float
    ) -> Self:
        """With many labels and few examples of each, this does better than logistic regression."""
        from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

        mean, scale = _standard(features)
        model = LinearDiscriminantAnalysis("lsqr", shrinkage).fit((features - mean) / scale, labels)
        weights = model.coef_ / scale / temperature
        bias = model.intercept_ / temperature - weights @ mean
        return cls(model.classes_, weights.astype(np.float32), bias.astype(np.float32))


@dataclass(frozen=True)
class Projection(Stored):
    """A linear map of low rank."""

    down: NDArray[np.float16]
    up: NDArray[np.float16]

    def __call__(self, features: Vectors) -> Vectors:
        for matrix in self._widened:
            features = np.einsum("jd,id->ij", matrix, features)
        return features

    @cached_property
    def _widened(self) -> tuple[Vectors, Vectors]:
        return self.down.astype(np.float32), self.up.astype(np.float32)


@dataclass(frozen=True)
class WordsHead(Stored):
    """A linear support vector machine over a text's words and pairs of words."""

    terms: NDArray[np.str_]
    rarity: Vectors
    weights: Vectors
    bias: Vectors

    def __call__(self, texts: Sequence[str]) -> Vectors:
        return np.asarray(self._words.transform(texts) @ self.weights + self.bias)

    @cached_property
    def _words(self) -> Any:
        return fitted_vectorizer(self.terms, self.rarity)

    @classmethod
    def fit(cls, texts: Sequence[str], positive: Sequence[bool]) -> Self:
        from sklearn.svm import LinearSVC

        words = word_vectorizer()
        model = LinearSVC(C=0.5, random_state=0).fit(words.fit_transform(texts), positive)
        numbers = (x.astype(np.float32) for x in (words.idf_, model.coef_[0], model.intercept_))
        return cls(words.get_feature_names_out().astype(str), *numbers)


@dataclass(frozen=True)
class KernelHead(Stored):
    """A support vector machine. Unlike a line, it does not fire on text unlike all its examples."""

    mean: Vectors
    scale: Vectors
    support: NDArray[np.int8]
    weights: Vectors
    bias: Vectors

    def __call__(self, features: Vectors) -> Vectors:
        """A margin for each row: about -1 for a plain no, and 1 for a plain yes."""
        cosines = np.einsum("id,jd->ij", _unit((features - self.mean) / self.scale), self._points)
        return np.asarray((_kernel(cosines) * self.weights).sum(1) + self.bias)

    @cached_property
    def _points(self) -> Vectors:
        return _unit(self.support)

    @classmethod
    def fit(cls, features: Vectors, positive: Sequence[bool]) -> Self:
        from sklearn.svm import SVC

        mean, scale = _standard(features)
        steps = np.round((features - mean) / scale * _STEPS_PER_DEVIATION)
        points = steps.clip(-127, 127).astype(np.int8)
        model = SVC(kernel="precomputed", C=5).fit(
            _kernel(_unit(points) @ _unit(points).T), positive
        )
        return cls(mean, scale, points[model.support_], model.dual_coef_[0], model.intercept_)


def word_vectorizer(**options: Any) -> Any:
    from sklearn.feature_extraction.text import TfidfVectorizer

    return TfidfVectorizer(
        ngram_range=(1, 2),
        min_df=2,
        max_features=200_000,
        sublinear_tf=True,
        token_pattern=r"\b\w{2,24}\b",
        **options,
    )


def fitted_vectorizer(terms: NDArray[np.str_], rarity: Vectors) -> Any:
    words = word_vectorizer(vocabulary=terms.tolist())
    words.idf_ = rarity
    return words


def read_examples(file: Path) -> list[dict[str, str]]:
    with file.open(encoding="utf-8", newline="") as lines:
        return list(csv.DictReader(lines, delimiter="\t", quoting=csv.QUOTE_NONE))


def _standard(features: Vectors) -> tuple[Vectors, Vectors]:
    return features.mean(0), np.maximum(features.std(0), 0.01)


def _unit(rows: NDArray[Any]) -> Vectors:
    return np.asarray(rows / np.linalg.norm(rows, axis=1, keepdims=True), dtype=np.float32)


def _kernel(cosines: Vectors) -> Vectors:
    return np.asarray(np.exp(_KERNEL_WIDTH * (cosines - 1)))
