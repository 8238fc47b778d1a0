"""Something that was said twice is remembered once."""

from mosaic.memory.store.person import PersonStore
from mosaic.memory.store.records import Entry
from mosaic.text.words import words

_FILLERS = frozenset(("a", "an", "the", "so", "really", "just", "very", "again", "still", "also"))


def merge_repeats(store: PersonStore, episode: Entry) -> int:
    """Fold older tellings of this episode, and of its facts, into it. Returns how many."""
    merged = 0
    for entry in store.find(Entry.turn == episode.turn, Entry.kind.in_(("episode", "fact"))):
        # The same content words in the same order. Likeness of meaning would merge two sisters.
        for older in store.find(
            Entry.tier == entry.tier,
            Entry.kind == entry.kind,
            Entry.terms == entry.terms,
            Entry.number < entry.number,
            Entry.superseded_by.is_(None),
            Entry.author == entry.author,
        ):
            if _wording(older) == _wording(entry) and older.when == entry.when:
                for repeat in (older, *store.merged_into(older)):
                    repeat.merged_into = entry.id
                entry.source_ids = list(dict.fromkeys(entry.source_ids + older.source_ids))
                entry.pinned, entry.raised = entry.pinned or older.pinned, older.raised
                entry.chosen |= older.chosen
                merged += 1
    return merged


def _wording(entry: Entry) -> list[str]:
    return [str(entry.speaker), *(word for word in words(entry.text) if word not in _FILLERS)]
