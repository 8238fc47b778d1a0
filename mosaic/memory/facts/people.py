"""Whom a fact is about, written as "Lety (sister)", or as either half until both are known."""

import re
from collections.abc import Iterable
from typing import NamedTuple, Self

from mosaic.text.words import STOP_WORDS, stems, words

OTHERS = (
    r"wife|husband|partner|fianc[eé]e?|bf|gf|spouse|ex|m[uoa]m|mother|dad|father|parents?|gran|nan"
    r"|(?:step|grand)(?:m[uoa]m?|mother|pa|dad|d?ad|father|son|daughter|kids|child(?:ren)?)"
    r"|sisters?|brothers?|sons?|daughters?|kids?|child|children|baby|twins|aunt|uncle|cousin|niece"
    r"|nephew|\w*friends?|(?:flat|house|room)?mate|neighbou?r|boss|manager|co-?worker|colleague"
    r"|therapist|doctor|landlord|dogs?|cats?|puppy|kitten|rabbit|horse|parrot|hamster|pet"
)
_SAME = dict.fromkeys(("mum", "mom", "mam"), "mother") | {
    "dad": "father",
    "bf": "boyfriend",
    "gf": "girlfriend",
    "neighbor": "neighbour",
}
_RELATION = rf"(?i:(?:my|our) (?:\w+ )??(?P<relation>(?:{OTHERS})(?:-in-law)?))\b"
_NAME = r"(?P<name>[A-Z][^\W\dA-Z_]+)"
_INTRODUCTIONS = [
    re.compile(form)
    for form in (
        rf"\b{_RELATION}(?:['’]?s name is|(?: is|['’]s) called|(?: is)? named) (?P<name>\w+)",
        rf"\b{_RELATION},? {_NAME}\b",
        rf"\b{_NAME}(?:, | is | \(){_RELATION}(?=[,.)]|$| and\b)",
    )
]
_OWNED = re.compile(r"\b(?:my|our|the)(?=((?: \w+){1,4}))")
_EPITHET = re.compile(r"\b(?:(?:my|our)(?: old)?|the \w+ who)((?: \w+){1,2})")
_A_ROLE = re.compile(rf"{OTHERS}|\w{{3,}}(?:man|ian|ist|visor|daughter|son|mother|father)")
_MENTION = re.compile(rf"\b{_RELATION}|^(?i:(?P<bare>m[uoa]m|dad|gran|nan))\b")


class Someone(NamedTuple):
    name: str | None
    relation: str | None

    @classmethod
    def of(cls, about: str) -> Self:
        first, _, rest = (part.strip(" )") for part in about.partition("("))
        if rest or (first[:1].isupper() and not re.fullmatch(OTHERS, first.lower())):
            return cls(first, _relation(rest) or None)
        return cls(None, _relation(first))

    def __str__(self) -> str:
        both = self.name and self.relation
        return f"{self.name} ({self.relation})" if both else str(self.name or self.relation)

    def among(self, known: Iterable["Someone"]) -> "Someone":
        """With the other half, if only one person that we know fits."""
        whole = {other for other in known if other.name and other.relation}
        fitting = [
            other
            for other in whole
            if (self.name == other.name if self.name else self.relation == other.relation)
        ]
        return fitting[0] if len(fitting) == 1 and not all(self) else self


def whom(text: str, known: Iterable[str]) -> str | None:
    """The first person that the text introduces or speaks of."""
    for form in _INTRODUCTIONS:
        if (found := form.search(text)) and found["name"].lower() not in STOP_WORDS:
            return str(Someone(found["name"].capitalize(), _relation(found["relation"])))
    people = list(map(Someone.of, known))
    if named := named_in(text, people):
        return str(named[0].among(people))
    if found := _MENTION.search(text):
        return _relation(found["relation"] or found["bare"])
    return None


def named_in(text: str, people: Iterable[Someone]) -> list[Someone]:
    said = f" {' '.join(words(text))} "
    names = ((person, " ".join(words(person.name or ""))) for person in people)
    return [person for person, name in names if name not in STOP_WORDS and f" {name} " in said]


def roles_in(text: str) -> set[str]:
    """The stems of what someone in it is to the person, such as "goddaughter" or "technician"."""
    owned = " ".join(_OWNED.findall(text.lower()[:1000]))
    return set(stems(" ".join(word for word in words(owned) if _A_ROLE.fullmatch(word))))


def epithets_in(text: str) -> set[str]:
    """The stems of what may stand for a name, as in "my best man" or "the guy who trained me"."""
    return set(stems(" ".join(_EPITHET.findall(text.lower()[:1000])))) - {"old", "new"}


def _relation(word: str) -> str:
    return _SAME.get(word.lower(), word.lower())
