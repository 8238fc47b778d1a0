"""The parts of C_t (Eq. 3 and 4) that need no chat model."""

import re
from collections.abc import Iterable

from mosaic.affect.emotions import QUALITIES, valence
from mosaic.affect.wording import asks_for_advice
from mosaic.state import Cognition, Keywords, Need, Perception
from mosaic.text.tokens import shorten
from mosaic.text.words import content_words

STRATEGIES: dict[Need, tuple[str, ...]] = {
    "validation": ("acknowledging", "listening", "normalising"),
    "comfort": ("consoling", "listening", "presence"),
    "reassurance": ("grounding", "normalising", "presence"),
    "advice": ("planning", "problem-solving", "suggesting"),
    "celebration": ("celebrating", "savouring", "sharing"),
    "connection": ("curiosity", "listening", "sharing"),
}
_DOMAINS = {
    "work": "job|boss|work\\w*|office|colleagues?|career|interview|promot\\w+|fired|manager",
    "study": "exams?|school|thesis|class|college|university|grades?|teacher|degree",
    "family": "m[uo]m|mother|dad|father|parents?|sister|brother|son|daughter|kids?|grand\\w+",
    "relationship": "wife|husband|partner|\\w+friend|ex|dating|married|engaged|divorced?|wedding",
    "friendship": "friends?|\\w*mates?",
    "health": "doctor|hospital|ill|sick|pain|surgery|cancer|diagnos\\w+|sleep|therapy",
    "loss": "died|death|dead|funeral|grie\\w+|miss|missing|passed|grave",
    "money": "money|rent|debt|bills?|loan|tax\\w*|afford|salary",
    "pets": "dog|cat|puppy|kitten|pet|vet",
    "home": "house|flat|apartment|moving|landlord|neighbou?rs?",
}


def expand_keywords(message: str, perception: Perception, need: Need) -> Keywords:
    """Eq. 4: emotions with their synonyms; names, topics and their domains; strategies."""
    felt = [e for e in (perception["primary"], perception["secondary"]) if e and e != "neutral"]
    said = content_words(shorten(message, 120))
    domains = [name for name, cue in _DOMAINS.items() if any(re.fullmatch(cue, w) for w in said)]
    return {
        "emotion": distinct([*felt, *(w for e in felt for w in QUALITIES[e].synonyms.split())]),
        "situation": distinct([*said, *domains]),
        "coping": list(STRATEGIES[need]),
    }


def plausible_needs(message: str, perception: Perception) -> list[Need]:
    """The needs that fit what was perceived, likeliest first. Nobody grieving needs cheering."""
    if asks_for_advice(message):
        return ["advice"]
    if perception["trajectory"] == "ambivalence":
        return ["validation", "reassurance"]
    needs = [QUALITIES[e].need for e in (perception["primary"], perception["secondary"]) if e]
    if valence(perception["primary"]) < 0 or not perception["confidence"]:
        needs.append("validation")
    return list(dict.fromkeys(needs))


def presume(message: str, perception: Perception) -> Cognition:
    """What the emotion alone suggests, for turns on which the chat model is not asked."""
    emotion, need = perception["primary"], plausible_needs(message, perception)[0]
    own_doing = emotion in ("ashamed", "guilty", "embarrassed", "proud", "confident", "prepared")
    by_others = emotion in ("angry", "furious", "annoyed", "jealous", "grateful", "impressed")
    return {
        "emotion": emotion,
        "appraisal": {
            "controllability": "high" if own_doing else "low",
            "stability": "lasting" if perception["trajectory"] == "persistence" else "temporary",
            "locus": "self" if own_doing else "others" if by_others else "circumstance",
        },
        "mental_state": {"beliefs": [], "desires": [], "intentions": []},
        "need": need,
        "keywords": expand_keywords(message, perception, need),
        "source": "rules",
    }


def distinct(keywords: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(keyword.strip().lower() for keyword in keywords if keyword.strip()))


def asks_about_the_past(cognition: Cognition) -> bool:
    return cognition.get("request") in ("question", "about")


def without_retelling(cognition: Cognition) -> Cognition:
    """Without the phrases that a model wrote, which may retell what was erased."""
    blank = cognition.copy()
    blank["mental_state"] = {"beliefs": [], "desires": [], "intentions": []}
    blank.pop("cues", None)
    return blank
