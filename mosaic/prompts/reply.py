"""The reply's prompt: what it has room for, and its text for a given plan."""

from bisect import bisect_right
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import Any, Literal

from langchain_core.messages import BaseMessage

from mosaic.memory.conversation import split_turns
from mosaic.memory.history import shortened
from mosaic.models.templates import Prompts
from mosaic.prompts.attachments import Attachments
from mosaic.prompts.memories import THEIR_WORDS, Recollection, oldest_first, to_quote, with_days
from mosaic.state import Exchange, Plan, State, turn_for_models
from mosaic.text.dates import date_and_time
from mosaic.text.escaping import storable
from mosaic.text.language import NAMES
from mosaic.text.tokens import count_tokens, shorten, shorten_all

_APART: tuple[Literal["pinned", "due"], ...] = ("pinned", "due")  # where a prompt has a place
_TOKENS_A_MESSAGE = 5  # a chat template's own
_THREAD_STEP = 4  # a start that moves in steps keeps the prompt cached between them


def system_texts(messages: Sequence[BaseMessage]) -> list[str]:
    """One that is sent again with every turn counts once, in its latest place."""
    texts = (storable(m.text).strip() for m in reversed(messages) if m.type == "system")
    return [*dict.fromkeys(filter(None, texts))][::-1]


def tokens_in(messages: Sequence[BaseMessage]) -> int:
    return sum(count_tokens(message.text) + _TOKENS_A_MESSAGE for message in messages)


@dataclass(frozen=True)
class ReplyPrompt:
    prompts: Prompts
    template: str
    state: State
    memories: Sequence[Recollection]
    """All that could be given, the most wanted first."""
    persona: str
    room: int
    """The most tokens that it may have."""
    knows_zone: bool
    needs_rails: bool = False
    reasons_aloud: bool = False
    beside: Sequence[BaseMessage] | None = None
    """What a host sends anyway, where this prompt is only added to the host's own."""

    def reads(self, *variables: str) -> bool:
        return not self.prompts.variables(self.template).isdisjoint(variables)

    def fitted(self, plan: Plan) -> Plan:
        """The plan with as much of the thread and of the memories as there is room for.

        Each is sure of half of the room, and gets whatever the other leaves.
        """
        ids = [memory.id for memory in self.memories if self._can_show(memory)]
        turns = len(self._thread) if self.beside or self.reads("history") else 0

        def holding(turns: int, memories: int) -> Plan:
            return plan | {"thread_turns": turns, "memory_ids": ids[:memories]}

        def size(turns: int, memories: int) -> int:
            return tokens_in(self.render(holding(turns, memories)))

        if size(turns, len(ids)) <= self.room:
            return holding(turns, len(ids))
        if self.beside:  # its thread is not ours to shorten
            return holding(turns, _most(len(ids), lambda n: size(turns, n), self.room))
        fewest = _most(turns, lambda n: size(n, 0), (size(0, 0) + self.room) // 2)
        memories = _most(len(ids), lambda n: size(fewest, n), self.room)
        kept = max(fewest, _most(turns, lambda n: size(n, memories), self.room))
        stepped = kept - (kept - turns) % _THREAD_STEP
        if kept > 2 * _THREAD_STEP and size(stepped, memories) <= self.room:
            kept = stepped
        return holding(kept, memories)

    def render(self, plan: Plan) -> list[BaseMessage]:
        return self._render(plan, self._standing_orders)

    def quotes(self, plan: Plan) -> list[Recollection]:
        """The person's earlier words that stand apart from the thread."""
        apart = {id_ for part in _APART if self.reads(part) for id_ in self.state["pool"][part]}
        given = [memory for memory in self._given(plan) if memory.id not in apart]
        return to_quote(given, self._shown_thread(plan))

    def given_as(self, part: Literal["pinned", "due"], plan: Plan) -> list[Recollection]:
        given = {memory.id: memory for memory in self._given(plan)}
        return [given[id_] for id_ in self.state["pool"][part] if id_ in given]

    @property
    def system_messages(self) -> int:
        if self.beside:
            return len(system_texts(self.beside))
        return len(self._standing_orders["instructions"]) if self.reads("instructions") else 0

    def _render(self, plan: Plan, orders: dict[str, Any]) -> list[BaseMessage]:
        state, quotes, ids = self.state, self.quotes(plan), set(plan["memory_ids"])
        # The background's text must not depend on what this message recalled.
        given, in_background = {m.id: m for m in self._given(plan)}, state["pool"]["background"]
        background = [given[id_] for id_ in in_background if id_ in given]
        return self.prompts.render(
            self.template,
            **orders,
            now=date_and_time(self._now, theirs=self.knows_zone),
            language=NAMES.get(state["turn"]["language"], "the language that they write in"),
            history=[*with_days(self._shown_thread(plan), self._now)],
            message=self._message,
            aim=plan["aim"],
            appraised=plan["appraisal_given"],
            memories=quotes,
            pinned=self.given_as("pinned", plan),
            due=self.given_as("due", plan),
            background=oldest_first(to_quote(background, self._shown_thread(plan))),
            recalled=oldest_first(m for m in quotes if m.id not in in_background),
            patterns=[m.text for m in given.values() if m.kind not in THEIR_WORDS],
            episodes=[episode for episode in state["episodes"] if episode["id"] in ids],
            facts=[fact for fact in state["facts"] if fact["id"] in ids],
            perception=state["perception"],
            cognition=state["cognition"],
            risk=state["risk"],
            seeds=state["seeds"],
            perspectives=state["perspectives"],
            reasons=self.reasons_aloud,
            shots=(),
        )

    @cached_property
    def _message(self) -> str:
        said = shorten(self.state["turn"]["message"], self.room // 4)
        attached = Attachments.of_newest(self.state["messages"])
        # A small model takes whatever it is shown for their life.
        spared = self.needs_rails and not attached.is_asked_about(said)
        note = attached.note(0 if spared else self.room // 4)
        return f"{note}\n\n{said}".strip()

    @cached_property
    def _standing_orders(self) -> dict[str, Any]:
        """The persona, the system messages and the opening, which leave a fifth of the room."""
        blank: dict[str, Any] = {"persona": "", "instructions": [], "opening": ""}
        bare: Any = {"aim": "", "appraisal_given": True, "thread_turns": 0, "memory_ids": []}
        free = self.room * 4 // 5 - tokens_in(self._render(bare, blank))
        opened = turn_for_models(self.state)["opening"]
        texts = [*system_texts(self.state["messages"]), opened, self.persona]
        *instructions, opening, persona = "", "", *shorten_all(texts, free)
        return {
            "persona": persona,
            "instructions": [*filter(None, instructions)],
            "opening": opening,
        }

    @cached_property
    def _thread(self) -> list[Exchange]:
        if self.beside:  # trimmed or summarised, perhaps, and with no dates
            sent = split_turns(self.beside, None, None)[:-1]
            return [{"message": past.message, "reply": past.reply} for past in sent]
        answered = (past for past in turn_for_models(self.state)["history"] if past["reply"])
        return [shortened(past, self.room // 2) for past in answered]

    @cached_property
    def _now(self) -> datetime:
        return datetime.fromisoformat(self.state["turn"]["time"])

    def _shown_thread(self, plan: Plan) -> list[Exchange]:
        return self._thread[len(self._thread) - min(plan["thread_turns"], len(self._thread)) :]

    def _given(self, plan: Plan) -> list[Recollection]:
        ids = set(plan["memory_ids"])
        return [memory for memory in self.memories if memory.id in ids]

    def _can_show(self, memory: Recollection) -> bool:
        """A prompt of the user's own may have no place for it."""
        lists: dict[str, Any] = {"episodes": self.state["episodes"], "facts": self.state["facts"]}
        if any(self.reads(name) and m["id"] == memory.id for name in lists for m in lists[name]):
            return True
        if memory.kind not in THEIR_WORDS:
            return self.reads("patterns")
        if any(self.reads(part) and memory.id in self.state["pool"][part] for part in _APART):
            return True
        in_background = memory.id in self.state["pool"]["background"]
        return self.reads("memories", "background" if in_background else "recalled")


def _most(count: int, size: Callable[[int], int], room: int) -> int:
    """The largest number up to `count` whose size fits, or else 0."""
    return max(0, bisect_right(range(count + 1), room, key=size) - 1)
