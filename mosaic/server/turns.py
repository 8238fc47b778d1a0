"""Runs turns on threads of their own, up to a limit. A turn ends even if its client has gone."""

import asyncio
from collections import Counter
from collections.abc import AsyncIterator, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from contextvars import copy_context
from dataclasses import dataclass
from threading import Thread
from typing import Any

from fastapi import HTTPException
from fastapi.concurrency import run_in_threadpool
from langchain_core.messages import AIMessage, RemoveMessage
from langgraph.graph.message import REMOVE_ALL_MESSAGES

from mosaic.errors import MosaicError, StoreError
from mosaic.graph.build import build
from mosaic.graph.maps import build_maps, for_maps
from mosaic.memory.conversation import split_turns
from mosaic.memory.threads import checkpointing
from mosaic.models.calls import Meter
from mosaic.models.stopping import Stop, stopped_by
from mosaic.runtime.agent import Agent
from mosaic.runtime.telemetry import step_of, tracer
from mosaic.runtime.warming import warm_up
from mosaic.safety.carried import from_history
from mosaic.server import chores
from mosaic.server.asks import Ask
from mosaic.server.metrics import Metrics
from mosaic.server.unheard import Unheard
from mosaic.state import Exchange, Help, turn_record
from mosaic.text.tokens import shorten

_ROOM_AT_RISK = 2  # times the limits, so that a busy server still answers a crisis
_OF_MAPS = ("agents", "rounds", "summary", "semantic_bias", "subjectivity")


@dataclass(frozen=True)
class Text:
    text: str
    notice: str | None
    speaker: str | None
    message: str | None


Record = dict[str, Any]
Piece = Text | list[Help]


class Turns:
    def __init__(self, agent: Agent) -> None:
        self._agent, self._limits = agent, agent.settings.server
        self._graphs = {
            False: build(agent).compile(),
            True: build_maps(Agent(for_maps(agent.settings), agent.model)).compile(),
        }
        self._threads = ThreadPoolExecutor(_ROOM_AT_RISK * self._limits.max_turns, "mosaic-turn")
        self._running: Counter[str | None] = Counter()
        self._stops: dict[Stop, str] = {}
        self.unheard = Unheard(agent.backend.store)
        self.metrics = Metrics(lambda: self._running.total())
        self._used = False
        self._warming = Thread(target=self._warm, name="mosaic-warm-up")

    def warm_up(self) -> None:
        self._warming.start()

    def finish(self) -> None:
        self._used = True
        self._threads.shutdown()
        self.unheard.finish()
        self._warming.join()

    def stop(self, thread: str) -> None:
        """Its turns end as if the model had failed: the message is kept, with no reply."""
        for stop in [stop for stop, within in self._stops.items() if within == thread]:
            del self._stops[stop]
            stop.set_result(None)

    async def run(self, ask: Ask) -> AsyncIterator[Piece | Record]:
        """Any help, the reply in pieces and then, once the turn is stored, its record."""
        user, loop = ask.context.user_id, asyncio.get_running_loop()
        if refusal := self._refusal(user, room=1):
            at_risk = ask.kind != "chore" and await run_in_threadpool(self._shows_risk, ask)
            if not at_risk or self._refusal(user, _ROOM_AT_RISK):
                raise HTTPException(429, refusal)
        self._used = True
        self._running[user] += 1
        pieces: asyncio.Queue[Piece | None] = asyncio.Queue()
        stop = Stop()
        if ask.stoppable and ask.thread:
            self._stops[stop] = ask.thread

        def ended(turn: asyncio.Future[Record]) -> None:
            self._running -= Counter([user])
            self._stops.pop(stop, None)
            turn.exception()  # or, with the client gone, asyncio would log its text
            pieces.put_nowait(None)

        def tell(piece: Piece) -> None:
            loop.call_soon_threadsafe(pieces.put_nowait, piece)

        with stopped_by(stop if stop in self._stops else None):
            turn = loop.run_in_executor(self._threads, copy_context().run, self._work, ask, tell)
        turn.add_done_callback(ended)
        while piece := await pieces.get():
            yield piece
        yield turn.result()

    def _refusal(self, user: str | None, room: int) -> str | None:
        if self._running.total() >= room * self._limits.max_turns:
            return "The server is busy. Try again in a moment."
        if self._running[user] >= room * self._limits.max_turns_a_person:
            return "This person has too many turns under way."
        return None

    def _shows_risk(self, ask: Ask) -> bool:
        """Only the end of the thread is read, and briefly, since the server has no time."""
        last: list[Exchange] = [
            {"message": shorten(turn.message, 300), "reply": shorten(turn.reply, 300)}
            for turn in split_turns(ask.messages, None, None)[-3:]
        ]
        return from_history(last, self._agent.clock(), None, self._agent.backend.reader) is not None

    def _work(self, ask: Ask, tell: Callable[[Piece], object]) -> Record:
        # An exception's text may quote a message.
        quiet: dict[str, Any] = {"record_exception": False, "set_status_on_exception": False}
        span = tracer.start_as_current_span(f"mosaic.{ask.kind}", **quiet)
        with span, self.metrics.counting(ask.kind):
            record = self._do_chore(ask, tell) if ask.kind == "chore" else self._take(ask, tell)
        self.metrics.observe(record["trace"], record.get("risk") if ask.kind == "turn" else None)
        return record

    def _do_chore(self, ask: Ask, tell: Callable[[Piece], object]) -> Record:
        meter = Meter()
        tell(Text(chores.answer(ask.messages, self._agent, meter), None, None, None))
        return {"turn": None, "trace": [step_of("chore", meter)]}

    def _take(self, ask: Ask, tell: Callable[[Piece], object]) -> Record:
        if not ask.context.incognito:
            self.unheard.record_all_of(ask.person)
        # The client sends the history. All that a checkpoint adds is the minds of MAPS.
        uses_maps = ask.maps or self._agent.settings.resolve_method().perspectives
        if not (uses_maps and ask.thread and not ask.context.incognito):
            return self._stream(ask, tell, None)
        with checkpointing(self._agent.backend.store, ask.thread, ask.person) as saver:
            return self._stream(ask, tell, saver)

    def _stream(self, ask: Ask, tell: Callable[[Piece], object], saver: Any) -> Record:
        graph: Any = self._graphs[ask.maps]
        graph = graph.copy({"checkpointer": saver}) if saver else graph
        events = graph.stream(
            {"messages": [RemoveMessage(REMOVE_ALL_MESSAGES), *ask.messages]},
            {"configurable": {"thread_id": ask.thread}},
            context=ask.context,
            stream_mode=["messages", "values"],
            **({"durability": "exit"} if saver else {}),
        )
        state: dict[str, Any] = {}
        for mode, event in events:
            if mode == "values":
                state = event
                if state.get("help") and state["trace"][-1]["node"] == "plan":
                    tell(state["help"])  # before the model, which may be slow
            elif isinstance(event[0], AIMessage) and event[1]["langgraph_node"] != "begin":
                speaker = event[1].get("agent") or event[0].name
                tell(Text(event[0].text, state.get("notice"), speaker, event[0].id))
        record = {**turn_record(state), **{name: state[name] for name in _OF_MAPS if name in state}}
        stored = None
        if record["trace"][0]["node"] != "opening" and not ask.context.incognito:
            with suppress(StoreError), self._agent.backend.store.open(ask.person) as store:
                stored = store.turn(state["turn"]["id"])
        return record | {"turn": stored.number if stored else None}

    def _warm(self) -> None:
        with suppress(MosaicError):  # the first turn will meet it, and say so
            warm_up(self._agent, until=lambda: self._used)
