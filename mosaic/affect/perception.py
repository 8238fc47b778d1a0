"""S_t (Eq. 2) from the local encoders."""

import re
from collections import defaultdict
from collections.abc import Sequence
from statistics import mean

import numpy as np

from mosaic.affect.classifier import Chances, Classifier
from mosaic.affect.emotions import QUALITIES, opposed, valence
from mosaic.affect.wording import markers
from mosaic.models.encoders.reader import PASSAGE_CHARACTERS
from mosaic.state import EMOTIONS, Emotion, Markers, Perception, Trajectory
from mosaic.text.sentences import plain
from mosaic.text.words import is_small_talk

_SECONDARY_SHARE = 0.12
_CLOSE_CALL = 0.4
# How much likelier an emotion is on the same side as the message before: moods seldom flip.
_MOOD_ODDS = 3
_PRIOR_FLOOR = 0.02
_NEUTRAL_ODDS = 1.6  # one label, against sides of a dozen
_CONTRAST = re.compile(r"\b(?:but|yet|though|although|at the same time|and also)\b", re.IGNORECASE)
_EASING = re.compile(
    r"\b(?:better|calmer|relieved|relief|over it|eas(?:ed|ier|ing)|less \w+ now)\b"
)
_WORSENING = re.compile(r"\b(?:worse|more and more|harder and harder|spiral\w*|even more)\b")
_LASTING = re.compile(r"\b(?:still|again|always|every (?:day|night)|for (?:weeks|months|years))\b")


def perceive(message: str, earlier: str | None, classify: Classifier) -> Perception:
    """Read a message. The one before it sets the mood, and shows which way it is moving."""
    before = _read(earlier, classify) if earlier else None
    mood = valence(before["primary"]) if before else 0
    now = _read(message, classify, {e: _MOOD_ODDS for e in EMOTIONS if valence(e) * mood > 0})
    now["trajectory"] = trajectory(message, now, before)
    return now


def is_in_doubt(reading: Perception) -> bool:
    """Whether it is a close call, or its two emotions pull in opposite directions."""
    uncertain = 0 < reading["confidence"] < _CLOSE_CALL
    return uncertain or opposed(reading["primary"], reading["secondary"])


def reread(message: str, earlier: Sequence[str], classify: Classifier) -> Perception:
    """Read a doubtful message again, as the rest of the story that the earlier ones began."""
    told = [classify(said) for said in earlier if not is_small_talk(said)]
    if not told:
        return perceive(message, None, classify)
    # The floor lets a clear change of subject through.
    prior = {e: _PRIOR_FLOOR + mean(chances[e] for chances in told) for e in EMOTIONS}
    now = _read(message, classify, prior)
    now["trajectory"] = trajectory(message, now, _read(earlier[-1], classify))
    return now


def unread(message: str) -> Perception:
    """The perception of a message in which no feeling could be read."""
    return {
        "primary": "neutral",
        "secondary": None,
        "intensity": 0.0,
        "markers": markers(message),
        "trajectory": "onset",
        "confidence": 0.0,
    }


def intensity(strength: float, found: Markers) -> float:
    """I of Eq. 2: the emotion's own strength, raised by emphasis and lowered by hedging."""
    emphasis = 0.5 * min(len(found["intensifiers"]), 3) + 0.25 * min(found["exclamations"], 3)
    return round(
        float(np.clip(strength + emphasis - 0.6 * min(len(found["hedges"]), 2), 0.5, 5)), 1
    )


def trajectory(message: str, now: Perception, before: Perception | None) -> Trajectory:
    """A of Eq. 2."""
    text = plain(message)
    was, is_ = valence(before["primary"] if before else None), valence(now["primary"])
    rise = now["intensity"] - before["intensity"] if before else 0
    if _WORSENING.search(text) and is_ <= 0:
        return "escalation"
    if _EASING.search(text) and is_ >= 0:
        return "resolution"
    if opposed(now["primary"], now["secondary"]):
        return "ambivalence"
    if was < 0 and (is_ > 0 or (is_ < 0 and rise <= -1.2)):
        return "resolution"
    if was == is_ != 0:
        return "escalation" if rise >= 0.8 else "persistence"
    return "persistence" if is_ and _LASTING.search(text) else "onset"


def wellbeing(perception: Perception) -> float:
    """From -1, in anguish, to 1, elated."""
    return valence(perception["primary"]) * perception["intensity"] / 5


def change_between(before: Perception, after: Perception) -> float:
    """How much better they feel, from -1 to 1."""
    change = (wellbeing(after) - wellbeing(before)) / 2
    # No feeling shown is weak evidence that one has passed.
    return change / 2 if after["primary"] == "neutral" else change


def outcome_of(change: float) -> str:
    """out_i of Eq. 5."""
    felt = "better" if change > 0.16 else "worse" if change < -0.16 else "the same"
    return f"felt {felt} afterwards"


def _read(message: str, classify: Classifier, prior: Chances | None = None) -> Perception:
    reading = unread(message)
    if not message:
        return reading
    odds = {e: p * (prior or {}).get(e, 1) for e, p in classify(message).items()}
    chances = {emotion: share / sum(odds.values()) for emotion, share in odds.items()}
    primary = _likeliest(chances)
    runner_up = max((emotion for emotion in chances if emotion != primary), key=chances.__getitem__)
    if primary == "neutral":
        return reading
    clear = chances[runner_up] >= _SECONDARY_SHARE and runner_up != "neutral"
    strength = sum(QUALITIES[emotion].strength * chance for emotion, chance in chances.items())
    reading["primary"] = primary
    reading["secondary"] = _other_side(message, primary, classify) or (runner_up if clear else None)
    reading["intensity"] = intensity(strength, reading["markers"])
    reading["confidence"] = round(chances[primary], 3)
    return reading


def _likeliest(chances: Chances) -> Emotion:
    """The side comes first: five unhappy labels at 12% each outweigh `neutral` at 20%."""
    sides: dict[int | None, list[Emotion]] = defaultdict(list)
    for emotion in chances:
        sides[None if emotion == "neutral" else valence(emotion)].append(emotion)
    mass = {side: sum(map(chances.__getitem__, emotions)) for side, emotions in sides.items()}
    mass[None] = mass.get(None, 0) * _NEUTRAL_ODDS
    return max(sides[max(mass, key=mass.__getitem__)], key=chances.__getitem__)


def _other_side(message: str, primary: Emotion, classify: Classifier) -> Emotion | None:
    """The opposite feeling in "glad it's over, but I'll miss them"."""
    sides = _CONTRAST.split(message, maxsplit=1)
    if len(sides) < 2 or len(message) > PASSAGE_CHARACTERS:
        return None
    for side in sides:
        chances = classify(side.strip(" ,"))
        contrary = {emotion: p for emotion, p in chances.items() if opposed(emotion, primary)}
        if sum(contrary.values()) > 0.65:
            return max(contrary, key=contrary.__getitem__)
    return None
