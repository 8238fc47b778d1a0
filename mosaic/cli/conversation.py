"""One chat in the terminal: its turns and its slash commands."""

import sys
from collections.abc import Callable
from contextlib import suppress
from threading import Lock
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage

from mosaic.cli import render
from mosaic.cli.explain import given_memories
from mosaic.cli.terminal import aside, emit, say
from mosaic.context import Context
from mosaic.errors import InputError, ModelError, MosaicError
from mosaic.graph.build import build
from mosaic.memory.api import Memory
from mosaic.memory.conversation import person_key
from mosaic.memory.threads import resume_thread
from mosaic.runtime.agent import Agent
from mosaic.runtime.warming import warm_up
from mosaic.settings import Settings
from mosaic.state import TurnRecord, turn_record

_KEPT_TURNS = 400  # more than any prompt holds
_HELP = """\
/why              why the last reply was what it was
/memory [WORDS]   what is remembered about you, or a search of it
/forget [ID...]   erase those memories, or your last message
/good  /bad       rate the last reply
/incognito        stop, or go back to, recalling and storing
/quit             leave"""


class Conversation:
    """The record is its only history on disk, so there is no checkpoint for forgetting to miss."""

    def __init__(
        self, settings: Settings, user: str, thread: str, *, incognito: bool, as_json: bool
    ) -> None:
        self._agent = Agent(settings)
        self._graph = build(self._agent).compile()
        self._memory = Memory.over(self._agent.backend)
        self._user, self._thread = user, thread
        self._incognito, self._as_json = incognito, as_json
        self._history = [] if incognito else self._recorded_history()
        self._last: TurnRecord | None = None
        self._last_is_stored = self._stored_any = self._started = False
        self._speaking = Lock()

    def warm_up(self) -> None:
        with suppress(MosaicError):  # the first turn will meet it, and say so
            warm_up(self._agent, until=lambda: self._started)

    def open_visit(self) -> None:
        """Speak first, if there is something that a friend would ask, and they have not spoken."""
        with suppress(MosaicError), self._speaking:
            if not (self._started or self._incognito) and self._memory.follow_ups(self._user):
                out = self._graph.invoke(
                    {"messages": self._history},
                    {"configurable": {"thread_id": self._thread}},
                    context=Context(user_id=self._user, opens=True),
                )
                self._history = out["messages"]
                self._show(f"mosaic › {out['reply']}")

    def handle(self, line: str) -> None:
        commands: dict[str, Callable[[str], None]] = {
            "/help": lambda _: self._show(_HELP),
            "/why": self._why,
            "/memory": self._list,
            "/forget": self._forget,
            "/good": lambda _: self._rate(1),
            "/bad": lambda _: self._rate(-1),
            "/incognito": self._toggle_incognito,
        }
        word, _, rest = line.partition(" ")
        if word.lower() in commands:
            commands[word.lower()](rest.strip())
        elif word.startswith("/") and word[1:].isalpha() and not rest:
            raise InputError(f"There is no command {word}. Try /help.")
        else:
            self._started = True
            with self._speaking:
                self._turn(line)

    def close(self) -> None:
        self._started = True
        if self._stored_any:
            with suppress(ModelError):  # the next consolidation takes it up
                self._memory.consolidate(self._user)

    def _turn(self, message: str) -> None:
        self._last_is_stored = False
        asked = HumanMessage(message)
        state: dict[str, Any] = {}
        spoke = False
        events: Any = self._graph.stream(
            {"messages": [*self._history, asked]},
            {"configurable": {"thread_id": self._thread}},
            context={"user_id": self._user, "incognito": self._incognito},
            stream_mode=["messages", "values"],
        )
        try:
            for mode, event in events:
                if mode == "values":
                    state = event
                elif isinstance(event[0], AIMessage) and event[0].text and not self._as_json:
                    if not spoke:
                        self._open_reply(state.get("notice"))
                    spoke = True
                    say(event[0].text, newline=False)
        except ModelError:
            self._history.append(asked)  # it is stored, and the next reply should see it too
            raise
        finally:
            if spoke:
                say()
        self._history = state["messages"][-2 * _KEPT_TURNS :]
        self._last, self._last_is_stored = turn_record(state), not self._incognito
        self._stored_any |= self._last_is_stored
        if self._as_json:
            emit(self._last)
        else:
            aside(f"  {render.glance(self._last)}")

    def _open_reply(self, notice: str | None) -> None:
        if notice:
            aside(notice)
        if sys.stdout.isatty():
            say("mosaic › ", newline=False)

    def _show(self, text: str) -> None:
        (aside if self._as_json else say)(text)

    def _why(self, _: str) -> None:
        record = self._last or self._memory.explain(self._user)
        self._show(render.reasons(record, given_memories(self._memory, self._user, record)))

    def _list(self, query: str) -> None:
        found = self._memory.search(self._user, query) if query else self._memory.list(self._user)
        lines = [render.memory_line(item) for item in found if item["tier"] != "perceptual"]
        self._show("\n".join(lines) or "Nothing.")

    def _forget(self, ids: str) -> None:
        if ids:
            self._memory.forget(self._user, *ids.split())
        else:
            self._require_stored_turn()
            self._memory.forget_turn(self._user, self._turn_number())
        self._history, self._last, self._last_is_stored = self._recorded_history(), None, False
        aside("Forgotten.")

    def _rate(self, rating: int) -> None:
        self._require_stored_turn()
        self._memory.feedback(self._user, rating, turn=self._turn_number())
        aside("Thank you.")

    def _toggle_incognito(self, _: str) -> None:
        self._incognito = not self._incognito
        aside(
            "Incognito: nothing is recalled or stored." if self._incognito else "Remembering again."
        )
        if not self._incognito:
            self._history = self._recorded_history()

    def _require_stored_turn(self) -> None:
        if not self._last_is_stored:
            raise InputError("No message has just been stored. /memory shows what there is.")

    def _turn_number(self) -> int:
        return self._memory.explain(self._user, thread=self._thread)["turn"]

    def _recorded_history(self) -> list[BaseMessage]:
        return resume_thread(
            self._agent.backend.store, self._thread, str(person_key(self._user)), _KEPT_TURNS
        )
