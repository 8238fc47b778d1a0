"""The words by which an erased message shows in a text that was made from it."""

import re
import unicodedata
from collections.abc import Collection, Iterable, Iterator
from difflib import SequenceMatcher

from mosaic.text.sentences import sentences
from mosaic.text.words import stems, words

FORGOTTEN = "[forgotten]"

_WORD = re.compile(r"[^\W_]+")
_CAPITALISED = re.compile(r"\b[^\W\d_a-z][^\W\d_]{2,}")
# These names are also words too common to be matched by their stems.
_PLAIN_NAMES = re.compile(r"\b(Will|May)\b(?! (?:I|you|we|he|she|it|they|this|that|there|the)\b)")
_MOST_COMPARED = 2000  # words
_STILL_THE_SAME = 0.5


class Traces:
    """The words of a text that the person has said nowhere else, however a reply spells them."""

    def __init__(self, erased: str, still_said: Collection[str]) -> None:
        """`still_said` are stems, and `plain_names`."""
        self._still_said = {_unaccented(stem) for stem in still_said}
        self._stems = _folded_stems(erased) - self._still_said
        self._plain_names = {word.capitalize() for word in words(erased)}.difference(still_said)
        capitalised = {word.lower() for word in _capitalised(erased)}
        self._name_starts = tuple(
            _unaccented(word)[: max(len(word) - 2, 3 if word in capitalised else 4)]
            for word in set(words(erased))
            if len(word) > 3 and not self._stems.isdisjoint(_folded_stems(word))
        )

    def show_in(self, text: str) -> bool:
        if not self._stems.isdisjoint(_folded_stems(text)):
            return True
        if not self._plain_names.isdisjoint(plain_names(text)):
            return True
        # In many languages a name changes its ending.
        names = (name for name in _capitalised(text) if _folded_stems(name) - self._still_said)
        return any(_unaccented(name.lower()).startswith(self._name_starts) for name in names)

    def corrected(self, text: str) -> str:
        return text

    def taken_from(self, text: str) -> str:
        if not self.show_in(text := self.corrected(text)):
            return text
        return struck_out(text, map(self.show_in, sentences(text)))

    def without(self, phrases: Iterable[str]) -> list[str]:
        return [phrase for phrase in map(self.corrected, phrases) if not self.show_in(phrase)]


class Correction(Traces):
    """Where an edit swaps a word for another, so do the texts that repeat it."""

    def __init__(self, old: str, new: str, still_said: Collection[str]) -> None:
        kept = set(words(new))
        removed = " ".join(word for word in _WORD.findall(old) if not kept.issuperset(words(word)))
        super().__init__(removed, still_said)
        self.removed = Traces(removed, still_said)
        self._old, self._new = old, new
        self._swaps = {
            _unaccented(was.lower()): now for was, now in _swapped(old, new) if self.show_in(was)
        }

    def corrected(self, text: str) -> str:
        def swapped(word: re.Match[str]) -> str:
            swap = self._swaps.get(_unaccented(word[0].lower()))
            return swap if swap and self.show_in(word[0]) else word[0]

        return self._new if text == self._old else _WORD.sub(swapped, text)


def struck_out(text: str, gone: Iterable[bool]) -> str:
    """Marks those sentences as forgotten. The lines stay, since they may be a list or a table."""
    kept = ""
    for sentence, is_gone in zip(sentences(text), gone, strict=True):
        gap, _, text = text.partition(sentence)
        kept += gap + (FORGOTTEN if is_gone else sentence)
    return kept


def plain_names(text: str) -> list[str]:
    return _PLAIN_NAMES.findall(text)


def _swapped(old: str, new: str) -> Iterator[tuple[str, str]]:
    before, after = (_WORD.findall(text)[:_MOST_COMPARED] for text in (old, new))
    matcher = SequenceMatcher(None, before, after)
    for change, start, end, new_start, new_end in matcher.get_opcodes():
        alike = end - start == new_end - new_start and matcher.ratio() >= _STILL_THE_SAME
        if change == "replace" and alike:
            yield from zip(before[start:end], after[new_start:new_end], strict=True)


def _capitalised(text: str) -> list[str]:
    return [word for word in _CAPITALISED.findall(text) if word[0].isupper()]


def _folded_stems(text: str) -> set[str]:
    return {*map(_unaccented, stems(unicodedata.normalize("NFC", text))), *stems(_unaccented(text))}


def _unaccented(text: str) -> str:
    if text.isascii():
        return text
    marked = unicodedata.normalize("NFD", text)
    return unicodedata.normalize("NFC", re.sub("[\u0300-\u036f]", "", marked))
