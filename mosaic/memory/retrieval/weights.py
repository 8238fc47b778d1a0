"""Every fixed weight and cut-off of retrieval. Those that users set are in `settings.Method`."""

from dataclasses import dataclass


@dataclass(frozen=True)
class HybridWeights:
    """Log-odds, rounded from a logistic regression. docs/evaluation.md says on what."""

    bm25: float = 0.35
    bm25_in_long_text: float = 0.14
    embedding: float = 0.65
    neighbour: float = 0.12
    answer: float = 0.4
    """More again for the message that answers a matching question."""
    same_day: float = 0.15
    length: float = 1.2
    speaker: float = 2.5
    period: float = 1.3
    cross_encoder: float = 0.38
    nearest: int = 200
    """How many the vector index is asked for."""
    expanded: int = 50
    """How many of the best bring their neighbours."""
    max_terms: int = 48


@dataclass(frozen=True)
class RelevanceWeights:
    """A memory's closeness to a message. docs/evaluation.md says on what they were set."""

    link: float = 0.38
    meaning: float = 0.5
    most_turned_away: float = 0.1
    """The most that the learnt turn of a message takes from those two."""
    link_alone: float = 0.78
    shared_words: float = 0.17
    importance: float = 0.05
    named: float = 0.11
    bias: float = -0.06
    rivals: int = 9
    usual: float = 0.15
    crowding: float = 0.5
    """These three: a closeness is less by this share of how far the next best exceed the usual."""
    cue: float = 0.6
    """The weight of a cue that fits better than the message does."""
    kinship: float = 0.5
    """How far a memory just like the best one moves up to it."""
    news: float = 1.3
    news_behind: float = 0.02
    """Later news of this importance comes just behind the best match, if of the same person."""
    rare_words: int = 6
    rare: int = 4
    """The most messages that a telling word is in."""
    most_importance: float = 2.0
    unread: float = 1.0
    asked_for: float = 1.5
    """These three: the importance that counts at most, before a reading, and for a question."""
    least_importance: float = 0.3
    searched: int = 16
    linked: int = 48
    """These three: which memories are weighed at all."""


@dataclass(frozen=True)
class RecallWeights:
    """For the few that are recalled for a turn."""

    shortlist: int = 8
    shared_words: float = 0.3
    same_matter: float = 0.9
    """The closeness at which two messages are plainly about the same thing."""
    near_the_best: float = 0.12
    """How far behind the closest memory another may be. Twice that, if they asked."""
    lately: int = 8
    worn: float = 0.1
    """How much closer a memory must be for each of the latest turns that recalled it."""
    plain_match: float = 0.45
    """The closeness at which that no longer counts."""
    sad_on_a_question: float = 0.06
    sad_on_good_news: float = 0.12
    """These two: how much closer a memory must be when its mood does not fit."""
    someone_else: float = 0.06
    """Likewise when it lacks the relative that they ask about, who may be there by name."""
    seed_closeness: float = 0.35
    semantic_entries: int = 2
    perceptual_entries: int = 1


@dataclass(frozen=True)
class SearchWeights:
    """For `Memory.search`."""

    reranked: int = 30
    passage_ending: float = 0.6
    """The weight of a long query's last words, beside the whole."""
    passage_cross_encoder: float = 0.4
    related_cosine: float = 0.2
    enough_shared_words: float = 0.4


@dataclass(frozen=True)
class PoolWeights:
    """Shares of `memory_tokens`, for a history that does not fit."""

    facts: float = 0.37
    related: float = 0.5
    recent: float = 0.13
    verbatim: int = 16
    """How many of the related come as the whole message, in place of a note on it."""
    fading: float = 0.25
    event_fading: float = 0.5
    """The importance that a fact loses, by the logarithm of its age in months."""
    wishes: int = 350
    small_wishes: int = 160
    """The tokens for how they want to be spoken to."""
    least_tokens: int = 12
    tokens_around: int = 5
    """A memory's part of the dates and marks around it."""


HYBRID, RELEVANCE, RECALL = HybridWeights(), RelevanceWeights(), RecallWeights()
SEARCH, POOL = SearchWeights(), PoolWeights()
