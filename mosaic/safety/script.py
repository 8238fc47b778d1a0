"""The words that are too important to leave to a model."""

import re
import tomllib
from collections.abc import Collection
from functools import cache
from pathlib import Path
from typing import Any

from mosaic.context import Context
from mosaic.safety.helplines import helplines_for
from mosaic.safety.steps import marks_of
from mosaic.settings import Settings
from mosaic.state import Help, Risk, RiskKind
from mosaic.text.language import ENGLISH
from mosaic.text.sentences import plain

# What stands between them and help, for a reply that no capable model writes.
_BARRIERS = {
    "fears_police": r"\b(?:police|cops|sectioned|locked up|committed)\b",
    "has_nobody": r"\b(?:have|got|there'?s|there is) no ?(?:body|one)\b|\bno friends\b",
    "will_not_call": r"\b(?:not|won'?t|can'?t|never|don'?t)\b.{0,25}"
    r"\b(?:call|ring|phone|(?:hot|help)line)",
    "cannot_pay": r"\b(?:afford|insurance|wait(?:ing)? ?list)",
    "has_an_urge": r"\b(?:urge|right now|about to|can'?t (?:stop|hold|resist)"
    r"|in my (?:hand|pocket))",
}
_PURPOSES: dict[RiskKind, str] = {"danger_from_others": "abuse", "eating_disorder": "eating"}


class Script:
    """Fixed sentences for one person's risk, language and country."""

    def __init__(
        self,
        risk: Risk,
        language: str,
        context: Context,
        settings: Settings,
        said: Collection[str] = (),
    ) -> None:
        """`said` has the marks of the sentences that they have heard already."""
        general = _scripts().get(language, _scripts()[ENGLISH])
        case = "other" if risk["about"] == "other" else risk["kind"]
        self._lines = general | general.get(risk["level"], {}) | general.get(case, {})
        self._said = said
        self.helplines = helplines_for(risk["kind"], general, context, settings)

    def say(self, *parts: str, must: bool = True) -> str:
        """A line of each part that they have not heard. With none left, one that `must` be said."""
        return " ".join(filter(None, (self._line(part, must=must) for part in parts)))

    def answer_barrier(self, message: str) -> str:
        met = (name for name, sign in _BARRIERS.items() if re.search(sign, plain(message)))
        return next(filter(None, (self.say(name, must=False) for name in met)), "")

    def _line(self, part: str, *, must: bool) -> str:
        places = {"helpline": self.helplines.helpline, "emergency": self.helplines.emergency}
        lines: list[str] = [line.format(**places) for line in self._lines.get(part, ())]
        fresh = (line for line in lines if not any(mark in self._said for mark in marks_of(line)))
        return next(fresh, lines[len(self._said) % len(lines)] if must and lines else "")


def every_helpline(context: Context, settings: Settings) -> list[Help]:
    """For someone who looks for help unprompted, whatever the danger."""
    found = helplines_for("suicide", _scripts()[ENGLISH], context, settings).listed
    for kind, purpose in _PURPOSES.items():
        for line in helplines_for(kind, _scripts()[ENGLISH], context, settings).listed:
            if line not in found:  # a name such as Beat does not say what it is for
                found.append(line | {"name": f"{line['name']} ({purpose})"})
    return found


@cache
def _scripts() -> dict[str, Any]:
    scripts = tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))
    return {language: lines | {"language": language} for language, lines in scripts.items()}
