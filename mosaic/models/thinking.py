"""Takes a reasoning model's thoughts out of its text, as the text arrives."""

import re
from dataclasses import dataclass

_TAG = "(?:think|thinking|thought)"
_OPENING = re.compile(rf"<{_TAG}>|\[THINK\]")
_CLOSING = re.compile(rf"</{_TAG}>|\[/THINK\]")
_PERHAPS_A_TAG = re.compile(rf"{_OPENING.pattern}|(?:</?[a-z]{{0,8}}|\[/?[A-Z]{{0,5}})\Z")
_LONGEST_TAG = len("</thinking>")


@dataclass
class ThoughtFilter:
    holding: bool
    """Whether the text may be thought from its very start, so that none can go out yet."""
    met_unmarked: bool = False
    _pending: str = ""

    def feed(self, text: str) -> str:
        """The text that is now known to be meant for the person."""
        unsearched = max(len(self._pending) - _LONGEST_TAG, 0)
        self._pending += text
        while closing := _CLOSING.search(self._pending, unsearched):
            self.met_unmarked |= not _OPENING.search(self._pending, 0, closing.start())
            self._pending, self.holding, unsearched = self._pending[closing.end() :], False, 0
        if self.holding:
            return ""
        tag = _PERHAPS_A_TAG.search(self._pending)
        end = tag.start() if tag else len(self._pending)
        spoken, self._pending = self._pending[:end], self._pending[end:]
        return spoken

    def rest(self) -> str:
        """What was still held at the end, less any thought that never closed."""
        return _OPENING.split(self._pending, 1)[0]
