"""E_t = f_E(C_t, M_<t)."""

from dataclasses import replace
from datetime import datetime

from mosaic.affect.cognition import asks_about_the_past
from mosaic.affect.diary import diary_question
from mosaic.affect.wording import is_greeting, is_question
from mosaic.memory import branches
from mosaic.memory.facts import follow_ups
from mosaic.memory.facts.standing import pinned_facts, standing_facts
from mosaic.memory.history import recent
from mosaic.memory.retrieval.pool import latest_messages, memory_pool
from mosaic.memory.retrieval.ranking import Scored
from mosaic.memory.retrieval.recall import Recalled, recall, recall_seeds
from mosaic.memory.retrieval.relevance import Query, closeness_of
from mosaic.memory.store.person import PersonStore
from mosaic.memory.store.records import Entry
from mosaic.prompts.schemas import Retellings
from mosaic.runtime.run import Run, Update
from mosaic.safety.levels import reply_stage
from mosaic.state import Episode, MemoryPool, State, answered_request, empty_pool
from mosaic.text.dates import ago
from mosaic.text.days import day_meant, days_ahead
from mosaic.text.tokens import count_tokens, shorten
from mosaic.text.words import content_words, is_small_talk

_DIMENSIONS = {"emotion": "feeling", "situation": "situation", "coping": "kind of support"}
_INSTRUCTION_TOKENS = 500
_PORTRAIT_TOKENS = 220
_BRIEF = 3  # content words, as in "anything on tomorrow?"
_WHAT_HELPS = "the friend or family I trust and can talk to, and what helps me feel calm and better"


def retrieve(state: State, run: Run) -> Update:
    """Recall the episodes and facts that fit this moment."""
    with run.sparing_the_safe_reply(state["risk"]):
        return _retrieved(state, run)
    return {}


def _retrieved(state: State, run: Run) -> Update:
    turn, cognition = state["turn"], state["cognition"]
    now = datetime.fromisoformat(turn["time"])
    in_view, pool_tokens = _budget(state, run)
    # What is like a moment of risk is the last thing to bring up. What has helped is looked for.
    calm = reply_stage(state["risk"]) == "response"
    diary = diary_question(turn["message"]) if calm and _looks_things_up(run) else None
    query = Query(
        message=turn["message"] if calm else _WHAT_HELPS,
        emotion=cognition["emotion"],
        keywords=cognition["keywords"] | ({} if run.method.coping_keywords else {"coping": []}),
        now=now,
        cues=cognition.get("cues", ()) if calm and run.method.cognition != "off" else (),
        # To ask what is coming up is not to ask about what they muted.
        asks=calm and asks_about_the_past(cognition) and not diary,
        in_view=in_view,
    )
    recalled, pool = Recalled(), empty_pool()
    if turn["has_memories"] and run.method.top_k:
        with (
            run.backend.store.open(str(run.person_of(turn))) as store,
            store.writing_later(),
        ):
            query = replace(query, left_out=branches.left_out(store, turn))
            pool = _standing(store, query, state, run)
            # An answer about forgetting is no place for anything else that we know.
            if answered_request(state):
                return {"pool": pool}
            searches = pool_tokens or (calm and run.method.similarity == "hybrid")
            closeness = closeness_of(store, query, run.backend) if searches else {}
            if diary:
                recalled = _coming_up(store, query, diary, closeness, run)
                # A small model answers only from what is recalled, and not from what is pinned.
                listed = {fact.id for fact in recalled.facts}
                pool["pinned"] = [id_ for id_ in pool["pinned"] if id_ not in listed]
            elif calm and not (pool["due"] and _greets(state)):
                recalled = recall(
                    store, query, closeness, run.method, run.backend, run.agent.reranker
                )
                recalled.facts += _asked_for(store, query, state, run)
            if pool_tokens:
                parts = memory_pool(store, query, closeness, pool_tokens, run.method, run.backend)
                pool["background"], pool["related"] = ([e.id for e in part] for part in parts)
    episodes = [
        _episode(scored, f"Said {ago(scored.entry.time, now)}") for scored in recalled.episodes
    ]
    room = run.method.top_k - len(episodes) if turn["has_seeds"] and calm else 0
    seeds = [
        _episode(scored, "Someone else's")
        for scored in recall_seeds(query, room, run.method, run.backend)
    ]
    if (episodes or seeds) and run.method.summarize_episodes:
        _retell(episodes, seeds, state, run)
    return {
        "episodes": episodes,
        "seeds": seeds,
        "facts": [fact.as_fact() for fact in dict.fromkeys(recalled.facts)],
        "pool": pool,
    }


def _standing(store: PersonStore, query: Query, state: State, run: Run) -> MemoryPool:
    """What is pinned and what is due, whatever the message."""
    pool, small = empty_pool(), run.size_class("response").needs_rails
    if not run.gives_standing_facts:
        return pool
    pool["pinned"] = [fact.id for fact in pinned_facts(store, query.left_out, small=small)]
    # A small model can follow one thing, so it asks only in answer to a greeting.
    greeting = _greets(state)
    if state["risk"]["level"] == "none" and not state.get("request") and (greeting or not small):
        due = filter(query.allows, follow_ups.due(store, query.now))
        pool["due"] = [fact.id for fact in due][: 1 if small else None]
    return pool


def _greets(state: State) -> bool:
    message = state["turn"]["message"]
    light = is_greeting(message) or (is_small_talk(message) and not state["turn"]["history"])
    return light and not diary_question(message)


def _looks_things_up(run: Run) -> bool:
    return run.gives_standing_facts and run.method.similarity == "hybrid"


def _coming_up(
    store: PersonStore, query: Query, question: str, closeness: dict[Entry, float], run: Run
) -> Recalled:
    """The dated facts of the days that they ask about, or else any plan that was given no day."""
    today = query.now.date()
    if facts := follow_ups.ahead(store, today, days_ahead(question, today), query.left_out):
        return Recalled(facts=facts)
    undated = {entry: close for entry, close in closeness.items() if entry.when is None}
    return recall(store, query, undated, run.method, run.backend, run.agent.reranker)


def _asked_for(store: PersonStore, query: Query, state: State, run: Run) -> list[Entry]:
    """What no search would find: all that we know, or what falls on a day that they ask about."""
    if not _looks_things_up(run):
        return []
    if state["cognition"].get("request") == "about":
        facts = standing_facts(store, query.left_out, _PORTRAIT_TOKENS)
        return facts or latest_messages(store, query, _PORTRAIT_TOKENS, run.backend)
    asks = is_question(query.message) and (
        query.asks or len(content_words(query.message)) <= _BRIEF
    )
    day = day_meant(query.message, query.now.date(), ahead=True) if asks else None
    return [*filter(query.allows, follow_ups.on_day(store, day))] if day else []


def _budget(state: State, run: Run) -> tuple[list[str], int]:
    """The thread's messages that the reply is sure to see, and the tokens left for memories."""
    thread, tokens = state["turn"]["history"], run.memory_tokens("response")
    if tokens and not (run.agent.host_writes or run.agent.observes_only):
        room = run.profile("response").prompt_tokens - _INSTRUCTION_TOKENS
        thread = recent(thread, room // 2)
        spent = sum(count_tokens(past["message"] + past["reply"]) for past in thread)
        tokens = max(0, min(tokens, room - spent))
    return [past["message"] for past in thread], tokens


def _episode(scored: Scored, origin: str) -> Episode:
    entry, parts = scored.entry, scored.parts
    alike = [
        f"{'a very' if value >= 0.75 else 'a'} similar {_DIMENSIONS[name]} ({value:.2f})"
        for name, value in parts["similarities"].items()
        if isinstance(value, float) and value >= 0.35
    ]
    episode: Episode = {
        "id": entry.id,
        "situation": entry.text,
        "trajectory": entry.trajectory,
        "coping": entry.coping,
        "outcome": entry.outcome,
        "time": entry.time.isoformat(),
        "score": scored.score,
        "parts": parts,
        "why": f"{origin}, with {', '.join(alike) or 'keywords in common'}.",
    }
    return episode | {"when": entry.when.isoformat()} if entry.when else episode


def _retell(episodes: list[Episode], seeds: list[Episode], state: State, run: Run) -> None:
    """The paper's Event agent: a summary and a rationale for each episode."""
    answer = run.ask(
        "event",
        "event",
        Retellings,
        message=shorten(state["turn"]["message"], 100),
        cognition=state["cognition"],
        episodes=[e | {"situation": shorten(e["situation"], 80)} for e in episodes],
        seeds=[e | {"situation": shorten(e["situation"], 80)} for e in seeds],
    )
    for episode, retelling in zip(
        episodes + seeds, answer.episodes if answer else [], strict=False
    ):
        episode["summary"], episode["why"] = retelling.summary, retelling.why or episode["why"]
