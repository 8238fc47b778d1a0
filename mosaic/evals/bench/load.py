"""What is ours apart from the chat model: with many memories, a long thread and a crowd."""

import sqlite3
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import cycle, islice
from statistics import mean, median
from typing import Any

from joblib import cpu_count
from langgraph.checkpoint.sqlite import SqliteSaver

from mosaic.affect.cognition import presume
from mosaic.affect.perception import unread
from mosaic.evals.bench.simulated import SimulatedChatModel
from mosaic.evals.bench.timing import Timed, forget_encodings, timed_turn
from mosaic.evals.maps.trials import AGENTS
from mosaic.evals.replies.systems import as_input
from mosaic.graph.build import create_graph
from mosaic.memory.entries import lower_tiers_of
from mosaic.memory.records import Entry
from mosaic.services.container import Services
from mosaic.services.conversation import person_key
from mosaic.services.memory import Memory
from mosaic.services.reading import reading_of
from mosaic.settings import Settings
from mosaic.state import Exchange

Row = dict[str, Any]


def overhead(said: Sequence[Exchange], settings: Settings, turns: int) -> list[Row]:
    """A turn with 500 memories and a chat model that takes no time."""
    graph = create_graph(settings, model=SimulatedChatModel(seconds=0))
    _fill("overhead", said[turns + 1 :], 500, settings)
    inputs = (as_input([], exchange["message"]) for exchange in said[: turns + 1])
    _, *timed = (timed_turn(graph, given, "overhead") for given in inputs)
    stages = defaultdict(list)
    for step in (step for turn in timed for step in turn.trace):
        stages[step["node"]].append(step["ms"])
    stages["to the whole reply"] = [1000 * turn.whole_reply for turn in timed]
    stages["whole turn"] = [1000 * turn.whole_turn for turn in timed]
    stages["MAPS, four agents"] = list(_panel_times(said[: turns + 1], settings))[1:]
    return [
        {"part": name, "median_ms": median(ms), "mean_ms": mean(ms)} for name, ms in stages.items()
    ]


def long_thread(said: Sequence[Exchange], settings: Settings, turns: int) -> list[Row]:
    """The same messages as turn 20 and as turn 1,000, with the history resent or checkpointed."""
    rows, services, model = [], Services(settings), SimulatedChatModel(seconds=0)
    for kept, length in ((kept, length) for kept in (False, True) for length in (20, 1000)):
        user, file = f"{kept}-{length}", settings.home / f"{kept}-{length}.db"
        history = _fill(user, said[turns + 1 :], length, settings)
        with closing(sqlite3.connect(file, check_same_thread=False)) as database:
            graph = create_graph(
                settings, model=model, checkpointer=SqliteSaver(database) if kept else None
            )
            forget_encodings(services)
            timed: list[Timed] = []
            for exchange in said[: turns + 1]:
                given = as_input([] if kept and timed else history, exchange["message"])
                timed.append(timed_turn(graph, given, user, user))
                history.append({"message": exchange["message"], "reply": timed[-1].reply})
            pages, size = (
                database.execute(f"PRAGMA page_{n}").fetchone()[0] for n in ("count", "size")
            )
        rows.append(
            {
                "history": "checkpointed" if kept else "resent",
                "turn": length,
                "median_ms": 1000 * median(turn.whole_turn for turn in timed[1:]),
                "checkpoint_kB_a_turn": pages * size / 1000 / len(timed),
            }
        )
    return rows


def crowd(said: Sequence[Exchange], settings: Settings, people: int = 32) -> list[Row]:
    """Everyone takes two turns at once. If the cores are busy throughout, no lock is the limit."""
    graph = create_graph(settings, model=SimulatedChatModel(seconds=1))
    messages = [exchange["message"] for exchange in islice(cycle(said), 2 * people + 1)]
    timed_turn(graph, as_input([], messages.pop()), "first")

    def talk(person: int) -> list[Timed]:
        return [timed_turn(graph, as_input([], m), str(person)) for m in messages[person::people]]

    started, worked = time.perf_counter(), time.process_time()
    with ThreadPoolExecutor(people) as pool:
        timed = [turn for turns in pool.map(talk, range(people)) for turn in turns]
    took, worked = time.perf_counter() - started, time.process_time() - worked
    return [
        {
            "people": people,
            "turns_a_second": len(timed) / took,
            "median_reply_s": median(turn.whole_reply for turn in timed),
            "cores_busy": worked / took,
            "of": cpu_count(),
        }
    ]


def _panel_times(said: Sequence[Exchange], settings: Settings) -> Iterator[float]:
    panel, minds = Services(settings).panel(settings.resolve_maps()), dict[str, Any]()
    for exchange in said:
        started = time.perf_counter()
        _, after = panel.hear(exchange["message"], AGENTS, minds)
        yield 1000 * (time.perf_counter() - started)
        minds = {n: mind | {"said": f"{n}: {exchange['reply']}"} for n, mind in after.items()}


def _fill(user: str, said: Sequence[Exchange], count: int, settings: Settings) -> list[Exchange]:
    """All three tiers, as after that many turns. Reading each for feeling would take minutes."""
    history, services = list(islice(cycle(said), count)), Services(settings)
    Memory.over(services).import_(user, [("user", exchange["message"]) for exchange in history])
    with services.store.open(str(person_key(user))) as ledger:
        for turn in ledger.turns():
            felt = unread(turn.message)
            reading = reading_of(felt, presume(turn.message, felt), sensitive=False)
            for episode in ledger.find(Entry.turn == turn.id):
                reading.describe(episode)
            ledger.session.add_all(lower_tiers_of(turn, reading))
        ledger.update_index()
    return history
