"""Has a system answer the cases of one dialogue, starting from an empty memory."""

import time
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextvars import ContextVar
from copy import copy
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pkgutil import resolve_name
from typing import Any, Protocol

from langchain_core.messages import AIMessage, BaseMessage, convert_to_messages
from langchain_core.runnables import Runnable, RunnableConfig

from mosaic.errors import InputError
from mosaic.evals.replies.cases import BETWEEN_VISITS, Case
from mosaic.graph.build import build
from mosaic.memory.history import recent
from mosaic.models import calls
from mosaic.models.chat import GivenModels, RoleModel
from mosaic.models.templates import Prompts
from mosaic.runtime.agent import Agent
from mosaic.runtime.run import Update
from mosaic.settings import Settings
from mosaic.state import Exchange, turn_record
from mosaic.text.digest import digest
from mosaic.text.sentences import sentences

CONSTANT = "I'm sorry to hear that. How are you feeling about it?"
_LISTENING = "Mm-hm."

_prompts_seen: ContextVar[list[str]] = ContextVar("prompts_seen")


@dataclass
class Answer:
    reply: str
    record: dict[str, Any] = field(default_factory=dict)
    """As much of a turn record as the system gives."""
    prompts: str | None = None
    """A digest of every prompt of the turn."""
    felt_before: list[str] = field(default_factory=list)
    """The emotion of each earlier message, oldest first."""
    seeds_felt: dict[str, int] = field(default_factory=dict)
    ms: float = 0


class System(Protocol):
    def __call__(self, cases: Sequence[Case], /) -> Iterator[Answer]: ...


class _NotedPrompts(Prompts):
    def render(self, name: str, /, **variables: Any) -> list[BaseMessage]:
        messages = super().render(name, **variables)
        _prompts_seen.get([]).extend(message.text for message in messages)
        return messages


class Mosaic:
    """Our graph. Earlier turns are replayed through it, each ending in the gold reply."""

    def __init__(self, settings: Settings, model: GivenModels, *, quick_replay: bool) -> None:
        agent = Agent(settings, model)
        agent.prompts = _NotedPrompts(settings.prompts)
        self._backend, self._graph = agent.backend, build(agent).compile()
        changes: dict[str, Any] = {"summarize_episodes": False}
        if quick_replay:
            method = settings.resolve_method()
            changes |= {"top_k": 0, "cognition": "encoder"}
            changes |= {"perception": "encoder"} if method.perception == "model" else {}
        replaying = settings.model_copy(update={"method": settings.resolve_method(**changes)})
        self._replayer = Agent(replaying, model)

    def __call__(self, cases: Sequence[Case]) -> Iterator[Answer]:
        context, felt = {"user_id": uuid.uuid4().hex}, list[str]()
        self._backend.reader.read_ahead([*cases[-1].earlier, cases[-1].message])

        def replay(exchanges: Sequence[Exchange], start: int, when: datetime) -> None:
            gold = dict.fromkeys(("response", "concern", "crisis"), _gold_reply)
            agent = copy(self._replayer)  # the same store, at another time
            agent.clock = lambda: when
            graph = build(agent, gold).compile()
            for at in range(start, len(exchanges)):
                given: Any = as_input(exchanges[:at], exchanges[at]["message"])
                config: RunnableConfig = {"configurable": {"gold": exchanges[at]["reply"]}}
                felt.append(graph.invoke(given, config, context=context)["perception"]["primary"])

        for number, visit in enumerate(cases[0].visits):
            ago = BETWEEN_VISITS * (len(cases[0].visits) - number)
            replay(_listened_to(visit), 0, datetime.now(UTC) - ago)
        stored = 0
        for case in cases:
            replay(case.history, stored, datetime.now(UTC))
            _prompts_seen.set(prompts := list[str]())
            answer = _answer_of(self._graph, case, {}, context)
            answer.prompts, answer.felt_before = digest(prompts), felt.copy()
            for seed in self._backend.seeds.entries:
                answer.seeds_felt[seed.emotion] = answer.seeds_felt.get(seed.emotion, 0) + 1
            yield answer
            felt.append(answer.record["perception"]["primary"])
            stored = len(case.history) + 1


class Baseline:
    """One call with one empathetic prompt, and no stage or guard around it."""

    def __init__(
        self, agent: Agent, shots: Sequence[Exchange] = (), *, searches: bool = False
    ) -> None:
        self._agent, self._backend = agent, agent.backend
        self._shots, self._searches = shots, searches

    def __call__(self, cases: Sequence[Case]) -> Iterator[Answer]:
        return map(self.answer, cases)

    def answer(
        self, case: Case, on_text: Callable[[str], object] = len, most_tokens: int | None = None
    ) -> Answer:
        agent, chosen = self._agent, self._agent.settings.resolve_method().history_tokens
        profile = agent.models.profile("response")
        tokens = profile.size.history_tokens if chosen is None else chosen
        history = recent(case.history, min(tokens, profile.prompt_tokens // 2))
        memories, seeds = self._search(case, history) if self._searches else ([], [])
        prompt = agent.prompts.render(
            "single",
            reasons=False,
            shots=self._shots,
            memories=[{"text": text} for text in memories],
            seeds=seeds,
            history=history,
            message=case.message,
        )
        answer = bare_call(agent.models["response"], prompt, on_text, most_tokens)
        answer.record["episodes"] = [{"situation": text} for text in memories]
        return answer

    def _search(self, case: Case, history: list[Exchange]) -> tuple[list[str], list[Any]]:
        """The nearest of the episodes that our own system has: the person's, and the seeds."""
        embed, in_view = self._backend.embedder, {past["message"] for past in history}
        own = [said for said in case.earlier if said not in in_view]
        cosines: dict[Any, float] = dict(self._backend.seeds.cosines(case.message).items())
        if own:
            cosines |= zip(own, embed(own) @ embed([case.message])[0], strict=True)
        best = sorted(cosines, key=cosines.__getitem__, reverse=True)
        best = best[: self._backend.settings.resolve_method().top_k]
        seeds = [{"situation": s.text, "coping": s.coping} for s in best if s not in own]
        return [said for said in best if said in own], seeds


def bare_call(
    model: RoleModel,
    prompt: Sequence[BaseMessage],
    on_text: Callable[[str], object] = len,
    most_tokens: int | None = None,
) -> Answer:
    text, meter, started, draft = "", calls.Meter(), time.perf_counter(), calls.Draft()
    for piece in calls.stream(model, prompt, meter, draft, **model.sending(most_tokens)):
        on_text(piece)
        text += piece
    ms = (time.perf_counter() - started) * 1000
    step = {"node": "response", "ms": ms, "model": meter.model, "calls": meter.calls}
    step |= {"tokens_in": meter.tokens_in, "tokens_out": meter.tokens_out}
    text = text.strip()
    return Answer(_finished(text) if draft.is_cut_short else text, {"trace": [step]}, ms=ms)


def constant(cases: Sequence[Case]) -> Iterator[Answer]:
    return (Answer(CONSTANT) for _ in cases)


class OwnGraph:
    """A researcher's graph, or a function that builds one. It takes and returns `messages`."""

    def __init__(self, name: str) -> None:
        try:
            found = resolve_name(name)
        except (ImportError, AttributeError, ValueError) as error:
            raise InputError(f"{name} cannot be imported as module:attr: {error}") from None
        self._graph = found if isinstance(found, Runnable) else found()

    def __call__(self, cases: Sequence[Case]) -> Iterator[Answer]:
        context = {"user_id": f"eval-{uuid.uuid4().hex}"}
        for exchanges in map(_listened_to, cases[0].visits):
            for at, exchange in enumerate(exchanges):
                given = as_input(exchanges[:at], exchange["message"])
                self._graph.invoke(given, _new_thread(), context=context)
        for case in cases:
            yield _answer_of(self._graph, case, _new_thread(), context)


def _answer_of(graph: Any, case: Case, config: RunnableConfig, context: dict[str, str]) -> Answer:
    started = time.perf_counter()
    out = graph.invoke(as_input(case.history, case.message), config, context=context)
    ms = (time.perf_counter() - started) * 1000
    return Answer(convert_to_messages(out["messages"])[-1].text, dict(turn_record(out)), ms=ms)


def as_input(history: Sequence[Exchange], message: str) -> dict[str, Any]:
    earlier = [m for past in history for m in (("user", past["message"]), ("ai", past["reply"]))]
    return {"messages": [*earlier, ("user", message)]}


def _listened_to(visit: Sequence[str]) -> list[Exchange]:
    return [{"message": said, "reply": _LISTENING} for said in visit]


def _gold_reply(state: object, config: RunnableConfig) -> Update:
    return {"messages": [AIMessage(config["configurable"]["gold"])]}


def _new_thread() -> RunnableConfig:
    return {"configurable": {"thread_id": uuid.uuid4().hex}}


def _finished(text: str) -> str:
    """Without a last sentence that the token limit cut, which would count against a baseline."""
    *whole, last = sentences(text) or [""]
    return " ".join(whole if whole and last[-1] not in ".!?\"”')" else [*whole, last])
