"""What is ours apart from the chat model: with many memories, a long thread and a crowd."""

import shutil
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import cycle, islice, product
from statistics import mean, median
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage
from langgraph.checkpoint.sqlite import SqliteSaver

from mosaic.errors import NotFoundError
from mosaic.evals.bench.simulated import simulated
from mosaic.evals.bench.timing import Timed, forget_encodings, timed_turn
from mosaic.evals.maps.trials import AGENTS
from mosaic.evals.replies.systems import as_input
from mosaic.graph.build import create_graph
from mosaic.memory.api import Memory
from mosaic.memory.backend import Backend
from mosaic.memory.conversation import new_reply_id
from mosaic.runtime.agent import Agent
from mosaic.settings import Settings
from mosaic.state import Exchange
from mosaic.text.digest import digest
from mosaic.text.tokens import count_tokens

Row = dict[str, Any]

_USER = "ana"
# For each way of keeping a thread: whether a checkpointer does it, and how many turns it holds.
_THREADS = {"resent": (False, None), "checkpointed": (True, None), "last 20 kept": (True, 20)}


def overhead(
    said: Sequence[Exchange], settings: Settings, turns: int, memories: int = 500
) -> list[Row]:
    """A turn with many memories and an endpoint that takes no time."""
    fill(said[turns + 1 :], memories, settings)
    with simulated(settings, seconds=0) as instant:
        graph = create_graph(instant)
        inputs = (as_input([], exchange["message"]) for exchange in said[: turns + 1])
        _, *timed = (timed_turn(graph, given, _USER) for given in inputs)
    parts = _stage_times(timed)
    parts["MAPS, four agents"] = list(_panel_times(said[: turns + 1], settings))[1:]
    return [
        {"part": name, "median_ms": median(ms), "mean_ms": mean(ms)} for name, ms in parts.items()
    ]


def long_thread(
    said: Sequence[Exchange], settings: Settings, turns: int, lengths: Sequence[int] = (20, 1000)
) -> list[Row]:
    """The same messages early and late in a thread, with a memory of each turn before them."""
    rows = []
    for length in lengths:
        filled = settings.scratch(settings.home / str(length))
        history = fill(said[turns + 1 :], length, filled)
        for name, (checkpointed, kept) in _THREADS.items():
            own = {"home": settings.home / f"{length} {name}", "thread_turns": kept}
            copy = filled.model_copy(update=own)
            shutil.copytree(filled.home, copy.home)
            with simulated(copy, seconds=0) as instant:
                figures = _go_on(history, said[: turns + 1], instant, checkpointed=checkpointed)
            rows.append({"history": name, "turn": length, **figures})
    return sorted(rows, key=lambda row: list(_THREADS).index(row["history"]))


def long_history(
    said: Sequence[Exchange], settings: Settings, turns: int, sizes: Sequence[int] = (600, 6000)
) -> list[Row]:
    """The same new conversations, for people who have told it ever more."""
    for size in sizes:
        fill(said[turns + 1 :], size, settings, str(size))
    timed, tokens = defaultdict(list), defaultdict(list)
    with simulated(settings.with_local_facts(), seconds=0) as instant:
        graph, memory = create_graph(instant), Memory(instant)
        for exchange, size in product(said[: turns + 1], sizes):
            forget_encodings(Backend(settings))
            timed[size].append(timed_turn(graph, as_input([], exchange["message"]), str(size)))
            with suppress(NotFoundError):  # a first crisis reply has no prompt
                prompt = memory.prompt(str(size))
                tokens[size].append(sum(count_tokens(message["content"]) for message in prompt))
    return [
        {"messages": size, "prompt tokens": median(tokens[size]), **_main_times(timed[size][1:])}
        for size in sizes
    ]


def crowd(said: Sequence[Exchange], settings: Settings, people: int = 32) -> list[Row]:
    """Three turns each: all at once on a slow endpoint, against one at a time on an instant one.

    The second is all CPU work, so if the first is as quick, no lock is its limit.
    """
    warming, *messages = (exchange["message"] for exchange in islice(cycle(said), 3 * people + 1))

    def rate(at_once: int, seconds: int) -> Row:
        forget_encodings(Backend(settings))
        with simulated(settings, seconds) as endpoint, ThreadPoolExecutor(at_once) as pool:
            graph = create_graph(endpoint)
            timed_turn(graph, as_input([], warming), "first")

            def talk(person: int) -> list[Timed]:
                inputs = (as_input([], message) for message in messages[person::people])
                return [timed_turn(graph, given, f"{seconds}-{person}") for given in inputs]

            started = time.perf_counter()
            timed = [turn for turns in pool.map(talk, range(people)) for turn in turns]
            took = time.perf_counter() - started
        return {
            "at_once": at_once,
            "endpoint_s": seconds,
            "turns_a_second": len(timed) / took,
            "median_reply_s": median(turn.whole_reply for turn in timed),
        }

    return [rate(1, 0), rate(people, 1)]


def fill(
    said: Sequence[Exchange], count: int, settings: Settings, user: str = _USER
) -> list[Exchange]:
    """All three tiers as after that many turns, with the reader's facts."""
    history, backend = list(islice(cycle(said), count)), Backend(settings.with_local_facts())
    Memory.over(backend).import_(user, [("user", exchange["message"]) for exchange in history])
    Memory.over(backend).consolidate(user)
    forget_encodings(backend)
    return history


def _go_on(
    history: list[Exchange], said: Sequence[Exchange], settings: Settings, *, checkpointed: bool
) -> Row:
    """The first turn brings the history in, and is not counted."""
    forget_encodings(Backend(settings))
    timed, sizes, messages = list[Timed](), [], list[BaseMessage]()
    for number, past in enumerate(history):
        reply_id = new_reply_id(digest(number), private=False)
        messages += [HumanMessage(past["message"]), AIMessage(past["reply"], id=reply_id)]
    with SqliteSaver.from_conn_string(str(settings.home / "threads.db")) as saver:
        graph = create_graph(settings, checkpointer=saver if checkpointed else None)
        for exchange in said:
            messages.append(HumanMessage(exchange["message"]))
            given = {"messages": messages[-1:] if checkpointed and timed else messages}
            timed.append(timed_turn(graph, given, _USER, "long"))
            messages.append(AIMessage(timed[-1].reply))
            pages = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
            sizes.append(saver.conn.execute(pages).fetchone()[0])
    growth = (sizes[-1] - sizes[0]) / 1000 / len(timed[1:])
    return _main_times(timed[1:]) | {"checkpoints kB a turn": growth}


def _main_times(timed: Sequence[Timed]) -> Row:
    times = _stage_times(timed)
    shown = (name for name in ("whole turn", "begin", "event", "remember") if name in times)
    return {f"{name} ms": median(times[name]) for name in shown}


def _stage_times(timed: Sequence[Timed]) -> dict[str, list[float]]:
    times = defaultdict(list)
    for step in (step for turn in timed for step in turn.trace):
        times[step["node"]].append(step["ms"])
    times["to the whole reply"] = [1000 * turn.whole_reply for turn in timed]
    times["whole turn"] = [1000 * turn.whole_turn for turn in timed]
    return dict(times)


def _panel_times(said: Sequence[Exchange], settings: Settings) -> Iterator[float]:
    panel, minds = Agent(settings).panel(settings.resolve_maps()), dict[str, Any]()
    for exchange in said:
        started = time.perf_counter()
        _, after = panel.hear(exchange["message"], AGENTS, minds)
        yield 1000 * (time.perf_counter() - started)
        minds = {n: mind | {"said": f"{n}: {exchange['reply']}"} for n, mind in after.items()}
