"""Fits the packaged weights to the packaged examples: `make heads DATA=DIR`.

DIR holds goemotions/ and brighter/. It takes about 45 minutes on two cores with AVX-512.
"""

import hashlib
import json
import sys
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
from scipy.special import logit

from mosaic.affect.classifier import ENGLISH_FILE, HEAD_FILE
from mosaic.affect.taught import Example, Taught
from mosaic.memory import classifiers
from mosaic.memory.backend import Backend
from mosaic.memory.facts import revision
from mosaic.models.encoders import adapter
from mosaic.models.encoders.heads import Head, KernelHead, WordsHead, read_examples
from mosaic.models.encoders.pretrained import TextEncoder
from mosaic.models.encoders.reader import Reader
from mosaic.models.hub import MEANING_MODEL, PAIR_MODEL, READING_MODEL, revision_of
from mosaic.safety.classifiers import (
    HEADS,
    MEANING_FILE,
    THRESHOLDS_FILE,
    WORDS_FILE,
    Thresholds,
    alarm,
    english_votes,
    head,
)
from mosaic.text.language import ENGLISH, language_of
from scripts import reader_examples
from scripts.fit_bearing import fit_bearing
from scripts.tune_reader import tune

EXAMPLES = reader_examples.FILES | {
    name: reader_examples.FILES["links"].with_name(f"{name}.tsv")
    for name in ("revisions", "everyday", "plain", "bearing", "unrelated")
}
STAMP = Path(__file__).with_name("heads.sha256")

# Of the held-out examples, the share of the harmless that may be flagged for risk, or surely so.
_FLAGGED, _SURE = 0.015, 0.005
# The same in English, of whole lives' everyday messages, on which no head for risk is fitted.
_FLAGGED_EVERYDAY, _SURE_EVERYDAY = 0.007, 0.001
# The other heads have too few harmless ones to count in such shares, so they are set by recall.
_RECALL = {"caution": 0.7, "fault": 0.75, "fault_at_risk": 0.9, "fault_if_capable": 0.55}


def fingerprint() -> str:
    """Changes with anything that the heads depend on, so that a test can tell if they are stale."""
    sources = [
        revision.question("", ""),
        *map(revision_of, (READING_MODEL, MEANING_MODEL, PAIR_MODEL)),
        *map(read_examples, EXAMPLES.values()),
    ]
    return hashlib.sha256(repr(sources).encode()).hexdigest()


def save_reader(tuned: adapter.Adapter, heads: dict[str, Head]) -> None:
    adapter.save(tuned, adapter.FILE)
    for job, fitted in heads.items():
        folder = classifiers.HEADS if job in ("topic", "importance", "request", "link") else HEADS
        fitted.save(HEAD_FILE if job == "emotion" else folder / f"{job}.npz")


def fit_english_risk(meaning: TextEncoder) -> None:
    """The examples of emotions and of requests are too easy to be worth their place."""
    hard = (
        e
        for e in reader_examples.packaged()
        if "topic" in e.labels or ("level" in e.labels and "request" not in e.labels)
    )
    known = [e for e in hard if not e.held_out and language_of(e.text) == ENGLISH]
    texts, at_risk = [e.text for e in known], ["none" not in e.labels["level"] for e in known]
    KernelHead.fit(meaning(texts), at_risk).save(MEANING_FILE)
    WordsHead.fit(texts, at_risk).save(WORDS_FILE)


def set_thresholds(reader: Reader) -> None:
    held_out = [example for example in reader_examples.packaged() if example.held_out]

    def scores(job: str, *, harmless: bool) -> np.ndarray:
        first = reader_examples.LABELS[job][0]
        known = (example for example in held_out if job in example.labels)
        return alarm(job, reader([e.text for e in known if (first in e.labels[job]) == harmless]))

    def bar(job: str, name: str) -> float:
        return float(np.quantile(scores(job, harmless=False), 1 - _RECALL[name]))

    level = head("level")  # moved, so that a score of 0.5 is the threshold
    shift = logit(np.quantile(scores("level", harmless=True), 1 - _FLAGGED))
    bias = level.bias + np.eye(len(level.bias))[0] * shift
    replace(level, bias=bias.astype(np.float32)).save(HEADS / "level.npz")
    votes = english_votes([row["message"] for row in read_examples(EXAMPLES["everyday"])], reader)
    found = Thresholds(
        english_flagged=float(np.quantile(votes, 1 - _FLAGGED_EVERYDAY)),
        english_sure=float(np.quantile(votes, 1 - _SURE_EVERYDAY)),
        sure=float(np.quantile(scores("level", harmless=True), 1 - _SURE)),
        caution=bar("caution", "caution"),
        fault=bar("fault", "fault"),
        fault_at_risk=bar("fault", "fault_at_risk"),
        fault_if_capable=bar("fault", "fault_if_capable"),
    )
    rounded = {name: round(value, 3) for name, value in asdict(found).items()}
    THRESHOLDS_FILE.write_text(json.dumps(rounded, indent=2) + "\n")


def fit_english(rows: list[dict[str, str]], meaning: TextEncoder) -> None:
    meanings = meaning([row["message"] for row in rows])
    examples = [Example(r["message"], r["emotion"], m) for r, m in zip(rows, meanings, strict=True)]
    Taught.around(Head.load(HEAD_FILE), examples).save(ENGLISH_FILE)


def refit_facts(reader: Reader) -> None:
    """The tuned heads trust what they were tuned on. These see new messages, and meanings too."""
    rows = [r for name in ("everyday", "plain", "messages") for r in read_examples(EXAMPLES[name])]
    features = classifiers.features_of([row["message"] for row in rows], reader)
    for job in ("topic", "importance"):
        Head.fit(features, [row[job] for row in rows]).save(classifiers.HEADS / f"{job}.npz")


def fit_revisions(rows: list[dict[str, str]], pairs: TextEncoder) -> None:
    told = [(row["earlier"], row["later"], row["relation"] == "supersedes") for row in rows]
    # A change also meets another row's fact, or any change of subject would pass for one.
    changes = [pair for pair in told if pair[2]]
    told += [(earlier, changes[at - 7][1], False) for at, (earlier, *_) in enumerate(changes)][::2]
    read = pairs([revision.question(earlier, later) for earlier, later, _ in told])
    KernelHead.fit(read, [outdates for *_, outdates in told]).save(revision.HEAD_FILE)


if __name__ == "__main__":
    *_, last = tune(reader_examples.for_tuning(Path(sys.argv[1])))
    save_reader(*last)
    backend = Backend()
    fit_english_risk(backend.meaning)
    set_thresholds(backend.reader)
    fit_english(read_examples(EXAMPLES["emotions"]), backend.meaning)
    refit_facts(backend.reader)
    bearing, unrelated = (read_examples(EXAMPLES[name]) for name in ("bearing", "unrelated"))
    fit_bearing(bearing, unrelated, backend.reader).save(classifiers.BEARING_FILE)
    fit_revisions(read_examples(EXAMPLES["revisions"]), backend.pairs)
    STAMP.write_text(fingerprint() + "\n")
