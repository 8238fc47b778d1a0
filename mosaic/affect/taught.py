"""An emotion classifier fitted to a user's own labelled examples as well as to ours."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from mosaic.models.encoders.heads import Head, Stored, fitted_vectorizer, word_vectorizer
from mosaic.models.encoders.pretrained import Vectors

# With fewer examples of the user's, there is nothing to learn from words or to calibrate on.
_MANY = 300
_WEIGHT_OF_A_FEW = 10
_FOLDS = 4


@dataclass(frozen=True)
class Example:
    message: str
    emotion: str
    features: Vectors | None = None
    """None where only its words are learnt from."""
    own: bool = True


@dataclass(frozen=True)
class Taught(Stored):
    """One linear model over the reader's features and the message's TF-IDF vector."""

    labels: NDArray[np.str_]
    weights: Vectors
    bias: Vectors
    terms: NDArray[np.str_]
    rarity: Vectors
    term_weights: Vectors

    def logits(self, features: Vectors, message: str) -> Vectors:
        logits = Head(self.labels, self.weights, self.bias).logits(features)
        if not len(self.terms):
            return logits
        return np.asarray(logits + (self._words.transform([message]) @ self.term_weights)[0])

    @cached_property
    def _words(self) -> Any:
        return fitted_vectorizer(self.terms, self.rarity)

    @classmethod
    def fit(cls, examples: Sequence[Example]) -> Self:
        encoded = [e for e in examples if e.features is not None]
        if sum(example.own for example in encoded) < _MANY:
            head = few_shot_head(
                [e for e in encoded for _ in range(_WEIGHT_OF_A_FEW if e.own else 1)]
            )
            nothing = np.empty(0, np.float32)
            return cls(head.labels, head.weights, head.bias, nothing.astype(str), nothing, nothing)
        # Examples held out of a first fit say how far to trust each model, which calibrates them.
        held_out = [example for example in encoded if example.own][::_FOLDS]
        left_out = {example.message for example in held_out}
        trial = cls._fitted([e for e in examples if not (e.own and e.message in left_out)], 1, 1)
        return cls._fitted(examples, *trial._trust(held_out))

    @classmethod
    def around(cls, tuned: Head, examples: Sequence[Example]) -> Self:
        """The reader's head, outvoted where meaning and words agree. The three err differently.

        The examples' features are the meaning encoder's alone.
        """
        rest = cls._fitted(examples, 0.38, 1.68, shrinkage=0.8)
        order, share = np.argsort(tuned.labels), 0.42
        weights = np.hstack([share * tuned.weights[order], rest.weights]).astype(np.float32)
        return replace(rest, weights=weights, bias=rest.bias + share * tuned.bias[order])

    @classmethod
    def _fitted(
        cls,
        examples: Sequence[Example],
        in_features: float,
        in_words: float,
        shrinkage: float = 0.3,
    ) -> Self:
        from sklearn.svm import LinearSVC

        encoded, words = [e for e in examples if e.features is not None], word_vectorizer()
        head = Head.discriminant(_features(encoded), [e.emotion for e in encoded], shrinkage, 8)
        by_words = LinearSVC(C=0.25, class_weight="balanced", random_state=0).fit(
            words.fit_transform([e.message for e in examples]), [e.emotion for e in examples]
        )
        return cls(
            labels=head.labels,
            weights=head.weights * in_features,
            bias=head.bias * in_features + by_words.intercept_ * in_words,
            terms=words.get_feature_names_out().astype(str),
            rarity=words.idf_,
            term_weights=np.ascontiguousarray(by_words.coef_.T * in_words, np.float32),
        )

    def _trust(self, held_out: Sequence[Example]) -> tuple[float, float]:
        """The scales of the two models that make the held-out labels likeliest."""
        from scipy.optimize import minimize
        from scipy.special import log_softmax

        by_features = _features(held_out) @ self.weights.T + self.bias
        by_words = self._words.transform([e.message for e in held_out]) @ self.term_weights
        truth = np.array([[e.emotion] for e in held_out]) == self.labels

        def surprise(scales: Vectors) -> float:
            logits = scales[0] * by_features + scales[1] * by_words
            return float(-log_softmax(logits, axis=1)[truth].mean())

        in_features, in_words = minimize(surprise, [1, 1], bounds=[(0.3, 3), (0, 5)]).x
        return float(in_features), float(in_words)


def few_shot_head(examples: Sequence[Example]) -> Head:
    """Its temperature suits real messages, which are less clear-cut than written examples."""
    return Head.discriminant(_features(examples), [e.emotion for e in examples], 0.65, 16)


def _features(examples: Sequence[Example]) -> Vectors:
    return np.array([example.features for example in examples], np.float32)
