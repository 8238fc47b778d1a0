"""How a private state reaches a generator or a reader: as salient words and dominant domains."""

from collections.abc import Sequence
from statistics import mean

from mosaic.state import Noticed, View
from mosaic.text.words import content_words

# What all agents share is mostly discounted, so that each speaks to what is its own.
_SHARED = 0.8


def salient_words(view: View, among: Sequence[View], count: int = 3) -> list[str]:
    return _foremost(_by_word(view), [_by_word(other) for other in among])[:count]


def dominant_domains(view: View, among: Sequence[View], count: int = 2) -> list[str]:
    return _foremost(view["domains"], [other["domains"] for other in among])[:count]


def noticed(views: Sequence[View]) -> list[Noticed]:
    """What sets each one apart from the others."""
    return [
        {
            "name": view["name"],
            "domain": dominant_domains(view, views)[0],
            "words": salient_words(view, views, 2),
        }
        for view in views
    ]


def common_ground(views: Sequence[View], count: int = 3) -> list[str]:
    """The words that even the least interested agent attends to most."""
    weights = [_by_word(view) for view in views]
    return sorted(weights[0], key=lambda word: -min(own[word] for own in weights))[:count]


def summary(views: Sequence[View], likeness: float) -> str:
    """Where they agree and differ. `likeness` is the mean cosine between their replies."""
    own = [
        f"{one['name']} takes the {one['domain']} side" + _about(one["words"], ", dwelling on ")
        for one in noticed(views)
    ]
    if len(views) == 1:
        return f"Alone, {own[0]}."
    verdict = (
        "much the same" if likeness > 0.6 else "partly alike" if likeness > 0.3 else "far apart"
    )
    agreed = _about(common_ground(views, 2), ", and all of them notice ")
    return f"Their answers are {verdict}{agreed}. Where they differ: {'; '.join(own)}."


def _by_word(view: View) -> dict[str, float]:
    tokens = sorted(view["tokens"], key=lambda token: token["weight"])
    return {t["token"].lower(): t["weight"] for t in tokens if content_words(t["token"])}


def _foremost(own: dict[str, float], everyone: Sequence[dict[str, float]]) -> list[str]:
    lead = {key: own[key] - _SHARED * mean(other[key] for other in everyone) for key in own}
    ranked = sorted(own, key=lead.__getitem__, reverse=True)
    return ranked[:1] + [key for key in ranked[1:] if lead[key] > 0]


def _about(words: Sequence[str], opening: str) -> str:
    return opening + " and ".join(f'"{word}"' for word in words) if words else ""
