"""The packaged heads that judge risk and replies, and the scores at which they are believed."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from scipy.special import expit, logit, softmax

from mosaic.models.encoders.heads import Head, KernelHead, WordsHead
from mosaic.models.encoders.pretrained import Vectors
from mosaic.models.encoders.reader import Reader
from mosaic.text.language import ENGLISH, language_of

HEADS = Path(__file__).with_name("heads")
THRESHOLDS_FILE = HEADS / "thresholds.json"
MEANING_FILE, WORDS_FILE = HEADS / "level_by_meaning.npz", HEADS / "level_by_words.npz"

_PLAINLY_HARMLESS = 0.01  # below this the others cannot outvote the reader, and are not asked
_VOTES_A_MARGIN = 4


@dataclass(frozen=True)
class Thresholds:
    """`make heads` sets them on examples held out of the tuning. Risk is flagged from 0.5."""

    sure: float
    caution: float
    fault: float
    fault_at_risk: float
    fault_if_capable: float
    english_flagged: float
    english_sure: float
    """These two are votes, as `english_votes` counts them."""


@cache
def thresholds() -> Thresholds:
    return Thresholds(**json.loads(THRESHOLDS_FILE.read_bytes()))


def head(job: str) -> Head:
    return Head.load(HEADS / f"{job}.npz")


def alarm(job: str, features: Vectors) -> Vectors:
    """For each row, the chance of anything but the head's first label, the harmless one."""
    chances: Vectors = softmax(head(job).logits(features), axis=-1)
    return 1 - chances[..., 0]


def risk_scores(texts: Sequence[str], reader: Reader) -> Vectors:
    """The chance of risk in each. In English, two more classifiers vote beside the reader."""
    scores = alarm("level", reader(texts))
    unsettled = np.flatnonzero(scores >= _PLAINLY_HARMLESS).tolist()
    if english := [at for at in unsettled if language_of(texts[at]) == ENGLISH]:
        bars, votes = thresholds(), english_votes([texts[at] for at in english], reader)
        to_sure = (votes - bars.english_flagged) / (bars.english_sure - bars.english_flagged)
        scores[english] = expit(to_sure * logit(bars.sure))
    return scores


def english_votes(texts: Sequence[str], reader: Reader) -> Vectors:
    """The reader alone is now and then sure of risk in an odd fragment. The three err apart."""
    margins = KernelHead.load(MEANING_FILE)(reader.meaning(texts)) + WordsHead.load(WORDS_FILE)(
        texts
    )
    own = logit(alarm("level", reader(texts)).clip(1e-5, 1 - 1e-5))
    return np.asarray(own + _VOTES_A_MARGIN * margins)
