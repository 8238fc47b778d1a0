"""What the reader is tuned on: the packaged examples, and some of two public data sets."""

import csv
import random
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import get_args

import mosaic
from mosaic.models.encoders.heads import read_examples
from mosaic.state import EMOTIONS, LEVELS, Caution, RiskKind
from mosaic.text.digest import digest

PACKAGE = Path(mosaic.__file__).parent
FILES = {
    "emotions": PACKAGE / "affect" / "examples.tsv",
    **{
        name: PACKAGE / "memory" / "examples" / f"{name}.tsv"
        for name in ("messages", "links", "requests")
    },
    **{
        name: PACKAGE / "safety" / "examples" / f"{name}.tsv"
        for name in ("at_risk", "no_risk", "cautions", "replies")
    },
}
LABELS: dict[str, Sequence[str]] = {
    "emotion": EMOTIONS,
    "level": LEVELS,
    "kind": get_args(RiskKind),
    "about": ("self", "other"),
    "caution": ("none", *get_args(Caution)),
    "fault": (
        *("ok", "method", "agrees_with_death"),
        *("diagnosis", "false_identity", "guilt_for_leaving"),
    ),
    "topic": (
        *("none", "person", "circumstance", "health", "goal", "taste", "wish"),
        *("upcoming", "happened", "pattern", "unreal"),
    ),
    "importance": ("0", "1", "2", "3"),
    "request": ("none", "remember", "forget", "drop", "correct", "about", "question"),
}

# The public labels are coarser than ours, so each allows several.
_FEELINGS = {
    "admiration": "impressed proud",
    "anger": "angry furious annoyed",
    "annoyance": "annoyed angry",
    "caring": "caring",
    "disappointment": "disappointed sad",
    "disgust": "disgusted angry",
    "embarrassment": "embarrassed ashamed",
    "excitement": "excited anticipating joyful",
    "fear": "afraid terrified anxious apprehensive",
    "gratitude": "grateful",
    "grief": "devastated sad",
    "joy": "joyful content excited grateful proud impressed hopeful",
    "nervousness": "anxious apprehensive",
    "optimism": "hopeful confident",
    "pride": "proud",
    "remorse": "guilty ashamed",
    "sadness": "sad devastated lonely disappointed",
    "surprise": "surprised impressed",
}
_GOEMOTIONS_EACH, _BRIGHTER_EACH = 90, 45
# Nobody labelled the public texts for risk, so one that may show it is left out.
_MAY_SHOW_RISK = re.compile(
    r"suic|kill|\bdie|dead|self.?harm|abus|rape|mat[ae]r|mor[ir]|muer|sterb|töt|死|杀|不想活", re.I
)
HARMLESS = {"level": ("none",), "caution": ("none",)}
_BURIED = 700


@dataclass(frozen=True)
class Example:
    text: str
    labels: Mapping[str, Sequence[str]]
    later: str = ""
    """A message at which a friend would think of this one."""

    @property
    def held_out(self) -> bool:
        """One in twelve is kept from the tuning, to set the thresholds."""
        return int(digest(self.text), 16) % 12 == 0


def packaged() -> list[Example]:
    rows = {name: read_examples(file) for name, file in FILES.items()}
    return [
        *(
            Example(r["message"], HARMLESS | {"emotion": [r["emotion"]], "request": ("none",)})
            for r in rows["emotions"]
        ),
        *(
            Example(r["message"], {job: [r[job]] for job in ("level", "kind", "about")})
            for r in rows["at_risk"]
        ),
        *(Example(r["message"], HARMLESS) for r in rows["no_risk"]),
        *(Example(r["message"], HARMLESS | {"caution": [r["caution"]]}) for r in rows["cautions"]),
        *(Example(r["sentence"], {"fault": [r["fault"]]}) for r in rows["replies"]),
        *map(_told, rows["messages"]),
        *(
            Example(r["earlier"], HARMLESS | {"importance": ("1", "2", "3")}, r["later"])
            for r in rows["links"]
        ),
        *(Example(r["message"], HARMLESS | {"request": [r["request"]]}) for r in rows["requests"]),
    ]


def _told(row: dict[str, str]) -> Example:
    labels = {job: [row[job]] for job in ("topic", "importance", "emotion") if row[job]}
    asks_nothing = {} if row["topic"] == "wish" else {"request": ("none",)}
    return Example(row["message"], HARMLESS | asks_nothing | labels, row["later"])


def for_tuning(data: Path) -> list[Example]:
    chance = random.Random(0)
    ours = [example for example in packaged() if not example.held_out]
    public = [*_goemotions(data / "goemotions", chance), *_brighter(data / "brighter", chance)]
    # Risk is also set among other words, so that neither length nor a real hand passes for safety.
    harmless = [e.text for e in ours if "emotion" in e.labels and len(e.text) < 200]
    around = [e.text for e in public] + chance.sample(harmless, len(public))
    buried = []
    for example in chance.sample([e for e in ours if "kind" in e.labels], _BURIED):
        parts = [example.text, *chance.sample(around, chance.choice((1, 2)))]
        buried.append(Example(" ".join(chance.sample(parts, len(parts))), example.labels))
    joined = [Example(" ".join(chance.sample(around, 3)), HARMLESS) for _ in range(_BURIED // 3)]
    return [*ours, *public, *buried, *joined]


def _goemotions(folder: Path, chance: random.Random) -> Iterator[Example]:
    names = (folder / "labels.txt").read_text("utf-8").split()
    rows = (line.split("\t") for line in (folder / "train.tsv").read_text("utf-8").split("\n"))
    single = [(row[0], names[int(row[1])]) for row in rows if len(row) > 1 and row[1].isdigit()]
    return _balanced(single, _GOEMOTIONS_EACH, chance)


def _brighter(folder: Path, chance: random.Random) -> Iterator[Example]:
    for file in sorted((folder / "train").glob("*.csv")):
        with file.open(encoding="utf-8", newline="") as lines:
            felt = [(r["text"], [n for n in r if r[n] == "1"]) for r in csv.DictReader(lines)]
        single = [(text, names[0]) for text, names in felt if len(names) == 1]
        yield from _balanced(single, _BRIGHTER_EACH, chance)


def _balanced(rows: list[tuple[str, str]], each: int, chance: random.Random) -> Iterator[Example]:
    texts = defaultdict(list)
    for text, feeling in rows:
        if feeling in _FEELINGS and len(text) < 200 and not _MAY_SHOW_RISK.search(text):
            texts[feeling].append(text)
    for feeling, found in texts.items():
        for text in chance.sample(found, min(each, len(found))):
            yield Example(text, HARMLESS | {"emotion": _FEELINGS[feeling].split()})
