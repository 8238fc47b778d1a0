"""What a message leaves in each tier."""

from dataclasses import dataclass
from itertools import groupby

from mosaic.memory.store.records import Entry, StoredTurn
from mosaic.state import Keywords, Perception, Tier
from mosaic.text.digest import digest
from mosaic.text.sentences import passages, sentences
from mosaic.text.words import is_small_talk, stems

# The embedding model reads about this much.
_EPISODE_CHARACTERS = 800
_LEAST_REST = 2  # words that carry content


@dataclass(frozen=True)
class Reading:
    """What the stages made of a message."""

    perception: Perception
    keywords: Keywords
    coping: str
    evidence: str
    """The sentences that showed risk."""

    @property
    def feeling(self) -> str:
        named = filter(None, (self.perception["primary"], self.perception["secondary"]))
        return f"{' and '.join(named)}, {self.perception['trajectory']}"

    def shows_risk(self, text: str) -> bool:
        grave = [" ".join(sentence.split()) for sentence in sentences(self.evidence)]
        said = (" ".join(sentence.split()) for sentence in sentences(text)) if grave else ()
        return any(one in other or other in one for one in said for other in grave)

    def describe(self, entry: Entry) -> Entry:
        entry.keywords, entry.coping = self.keywords, self.coping
        entry.sensitive = self.shows_risk(entry.text) or bool(
            self.evidence and entry.kind == "feeling"
        )
        entry.intensity, entry.trajectory = self.perception["intensity"], self.feeling
        # The situation of a part is its own sentence, not the whole message.
        if entry.tier != "episodic" or (self.evidence and not entry.sensitive):
            entry.keywords = {**self.keywords, "situation": []}
        return entry


def episodes_of(turn: StoredTurn) -> list[Entry]:
    """The person's own words, a long message in several parts. Small talk leaves none."""
    if is_small_talk(turn.message.removeprefix(f"{turn.speaker}:")):
        return []
    parts = [turn.message]
    if len(turn.message) > _EPISODE_CHARACTERS:
        parts = passages(turn.message, _EPISODE_CHARACTERS)
    kind = "episode" if turn.role == "user" else "reply"
    return [
        entry_of(turn, "episodic", kind, text, place)
        for place, text in enumerate(dict.fromkeys(parts))
    ]


def feeling_of(turn: StoredTurn, reading: Reading) -> list[Entry]:
    trace = entry_of(turn, "perceptual", "feeling", reading.feeling, 0)
    return [] if is_small_talk(turn.message) else [reading.describe(trace)]


def harmless_rest_of(turn: StoredTurn, reading: Reading) -> list[Entry]:
    """An episode that shows risk is not recalled, so its other sentences become episodes too."""
    hidden = (episode for episode in episodes_of(turn) if reading.shows_risk(episode.text))
    runs = [
        " ".join(run)
        for episode in hidden
        for grave, run in groupby(sentences(episode.text), reading.shows_risk)
        if not grave
    ]
    return [
        reading.describe(entry_of(turn, "episodic", "episode", text, f"rest {text}"))
        for text in dict.fromkeys(runs)
        if len(stems(text)) >= _LEAST_REST
    ]


def entry_of(turn: StoredTurn, tier: Tier, kind: str, text: str, place: object) -> Entry:
    return Entry(
        id=digest(turn.id, kind, place)[:16],
        person=turn.person,
        tier=tier,
        kind=kind,
        text=text,
        terms=terms_of(text),
        turn=turn.id,
        number=turn.number,
        time=turn.time,
        source_ids=[turn.message_id],
        speaker=turn.speaker,
        live=turn.live,
    )


def terms_of(text: str) -> str:
    return "".join(f" {stem} " for stem in stems(text))
