"""Facts as a capable model writes them. Each is checked against the words that it cites."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import timedelta

from sqlalchemy import func, select

from mosaic.errors import ModelOutputError, SelfHarmFilterError
from mosaic.memory.backend import Backend
from mosaic.memory.facts.filing import fact_of, file_facts, withdraw_verdicts
from mosaic.memory.facts.notes import Note, Notes
from mosaic.memory.facts.standing import standing_facts, within
from mosaic.memory.store.person import PersonStore
from mosaic.memory.store.records import Entry, StoredTurn
from mosaic.memory.vectors import likeness, note_vectors
from mosaic.models import calls
from mosaic.text.masking import MASK, masked
from mosaic.text.sentences import sentences
from mosaic.text.tokens import count_tokens, shorten
from mosaic.text.words import words

_MESSAGE_TOKENS = 2500  # a backlog goes several visits at a time
_KNOWN_FOR_EACH = 4  # tokens of known facts for each token of new messages
_MOST_KNOWN = 2500
_MOST_TURNS = 200
_CANDIDATES = 30_000  # tokens of standing facts, from which the nearest are shown
_KEPT_ANYWAY = 2.0  # the importance at which the reader's fact outlasts the model's silence
_MOST_AHEAD = timedelta(days=730)
_CHECKED = re.compile(r"(?<=[a-z,;] )[A-Z][a-z]+|\d{3,}")
_UNREAD = StoredTurn.live, StoredTurn.read_by == "reader"


@dataclass(frozen=True)
class Said:
    turn: StoredTurn
    episodes: list[Entry]
    asked: str
    """The question of ours that it answers."""

    @property
    def text(self) -> str:
        return masked("\n".join(episode.text for episode in self.episodes))


def unread(store: PersonStore) -> int:
    mine = select(func.count()).where(StoredTurn.person == store.person.id, *_UNREAD)
    return store.session.execute(mine).scalar_one()


def write_facts(person: str, backend: Backend, meter: calls.Meter) -> Iterator[int]:
    """Yields how many turns each call read. The person's lock is free while the model works."""
    share = backend.models.profile("event").prompt_tokens // 3
    while True:
        with backend.store.open(person) as store, store.writing_later():
            batch = _next_batch(store, min(share, _MESSAGE_TOKENS))
            said = [message for message in batch if message.episodes]
            known = _known(store, said, min(share, _MOST_KNOWN), backend) if said else []
            erasures = store.person.erasures
        if not batch:
            return
        notes = _ask(said, known, backend, meter) if said else None
        with backend.store.open(person) as store:
            turns = store.turns(StoredTurn.id.in_([message.turn.id for message in batch]), *_UNREAD)
            if store.person.erasures != erasures or len(turns) < len(batch):
                continue  # what it read has changed, or someone else has read it
            if notes:
                _file(store, notes, said, known, backend)
            for turn in turns:
                turn.read_by = "model"
            store.update_index()
        yield len(batch)


def _next_batch(store: PersonStore, tokens: int) -> list[Said]:
    waiting = select(StoredTurn).where(StoredTurn.person == store.person.id, *_UNREAD)
    oldest = waiting.order_by(StoredTurn.time, StoredTurn.number).limit(_MOST_TURNS)
    batch: list[Said] = []
    for turn in store.session.scalars(oldest).all():
        told = store.find(Entry.turn == turn.id, Entry.kind == "episode", ~Entry.sensitive)
        told.sort(key=lambda episode: turn.message.find(episode.text[:40]))
        to_erase = turn.record and turn.record.get("request", {}).get("kind") == "forget"
        said = Said(
            turn, [] if to_erase else within(told, _MESSAGE_TOKENS), _asked(store.turn(turn.parent))
        )
        tokens -= count_tokens(said.text)
        if batch and tokens < 0:
            break
        batch.append(said)
    return batch


def _asked(parent: StoredTurn | None) -> str:
    if parent is None or parent.at_risk or (parent.record is None and parent.role == "user"):
        return ""
    last = sentences(parent.record["reply"] if parent.record else parent.message)[-1:]
    return shorten(last[0], 30) if last and last[0].endswith("?") else ""


def _known(store: PersonStore, said: list[Said], most: int, backend: Backend) -> list[Entry]:
    """The earlier facts that these messages are likeliest to change, or to speak of."""
    facts = standing_facts(store, [s.turn.id for s in said], _CANDIDATES, until=said[-1].turn.time)
    told = [episode for message in said for episode in message.episodes]
    theirs = select(Entry.id).where(Entry.turn.in_([message.turn.id for message in said]))
    in_doubt = store.find(  # the reader took these for outdated, which the model now judges anew
        Entry.kind == "fact",
        Entry.superseded_by.in_(theirs),
        Entry.number < min(message.turn.number for message in said),
    )
    if not facts:
        return in_doubt
    note_vectors([*facts, *told], backend)
    nearness = likeness(facts, told)
    weighed = (nearness + [0.1 * episode.importance for episode in told]).max(axis=1)
    nearest = (facts[at] for at in (-weighed).argsort())
    tokens = min(most, _KNOWN_FOR_EACH * sum(count_tokens(message.text) for message in said))
    return sorted([*within(nearest, max(tokens, 150)), *in_doubt], key=lambda f: (f.time, f.id))


def _ask(
    said: list[Said], known: list[Entry], backend: Backend, meter: calls.Meter
) -> Notes | None:
    """None if it cannot or will not answer for these messages, which keep the reader's facts."""
    prompt = backend.prompts.render("facts", known=known, messages=said)
    try:
        return calls.ask(backend.models["event"], prompt, Notes, meter)
    except (ModelOutputError, SelfHarmFilterError):
        return None


def _file(
    store: PersonStore, notes: Notes, said: list[Said], known: list[Entry], backend: Backend
) -> None:
    read = [message.turn.id for message in said]
    seen = set(words(" ".join([*(s.text for s in said), *(f"{k.about} {k.text}" for k in known)])))
    found = {n: fact for n, note in enumerate(notes.facts) if (fact := _checked(note, said, seen))}
    with store.writing_later():
        note_vectors([*found.values()], backend)
    withdraw_verdicts(store, read)
    current = store.find(Entry.turn.in_(read))
    settled = {entry.id for entry in current if entry.is_settled}
    found = {number: fact for number, fact in found.items() if fact.id not in settled}
    for number, message in enumerate(said, start=1):
        own = [entry for entry in current if entry.turn == message.turn.id]
        citing = [fact for fact in found.values() if message.turn.message_id in fact.source_ids]
        _take_over(message, own, citing, unreal=number in notes.unreal)
    kept = [e for e in current if e.kind == "fact" and e.merged_into is None]
    outdated: dict[Entry, Entry] = {}
    for number, fact in found.items():
        note = notes.facts[number]
        ids = [known[n - 1].id for n in note.replaces if 1 <= n <= len(known)]
        ended = [said[n - 1].turn.id for n in note.outdates if 1 <= n <= len(said)]
        earlier = [
            old
            for old in (*found.values(), *kept)
            if old.turn in ended and old.number < fact.number
        ]
        outdated |= dict.fromkeys([*store.with_ids(ids), *earlier], fact)
    file_facts(store, [*found.values()], outdated, backend)


def _take_over(message: Said, entries: list[Entry], notes: list[Entry], *, unreal: bool) -> None:
    """A fact of the reader's gives way to a note on it, and stands again if that is erased."""
    if not (episodes := [entry for entry in entries if entry.id == message.episodes[0].id]):
        return
    episode = episodes[0]
    episode.importance = max(
        [0.01 if unreal else episode.importance, *(n.importance for n in notes)]
    )
    for note in notes:
        note.muted_by = note.muted_by or episode.muted_by
        if note.turn == episode.turn:
            note.superseded_by = episode.superseded_by
            episode.about, episode.when = note.about or episode.about, note.when or episode.when
    for former in (entry for entry in entries if entry.kind == "fact" and not entry.is_settled):
        on_it = [n for n in notes if str(n.quote) in former.text and n.pinned >= former.pinned]
        if former.author == "model":
            former.merged_into = episode.id
        elif on_it:
            former.merged_into, on_it[0].raised = on_it[0].id, former.raised
        elif former.text in message.text and (unreal or former.importance < _KEPT_ANYWAY):
            former.merged_into = episode.id


def _checked(note: Note, said: list[Said], seen: set[str]) -> Entry | None:
    """None unless its quote is in a message that it cites, and it has no name or sum of its own."""
    cited = [said[n - 1] for n in sorted({*note.messages}) if 1 <= n <= len(said)]
    parts = [episode for message in cited for episode in message.episodes]
    quote = next(filter(None, (_as_written(note.quote, episode.text) for episode in parts)), None)
    if not quote or MASK in note.fact or not seen.issuperset(_specifics(note)):
        return None
    turn, home = cited[-1].turn, cited[-1].episodes[0]
    fact = fact_of(turn, home, masked(note.fact), note.public_topic, note.importance)
    fact.author, fact.quote, fact.about = "model", quote, note.about or None
    fact.source_ids = [message.turn.message_id for message in cited]
    fact.pinned = note.topic == "wish"
    if note.when and note.when - turn.day < _MOST_AHEAD:
        fact.when = note.when
        fact.awaited = note.topic == "upcoming" and note.when >= turn.day and not turn.at_risk
    return fact


def _as_written(quote: str, text: str) -> str | None:
    """Models tidy the case and the punctuation of what they copy."""
    pattern = r"\W*".join(map(re.escape, re.findall(r"[^\W_]+", quote)))
    found = re.search(pattern, text, re.IGNORECASE) if pattern else None
    return found[0] if found else None


def _specifics(note: Note) -> Iterator[str]:
    for found in _CHECKED.findall(note.fact):
        yield from words(found)
