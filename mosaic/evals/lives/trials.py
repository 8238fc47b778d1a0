"""Puts each probe to MOSAIC, on its own copy of the life's store, and to the two baselines."""

import shutil
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from langchain_core.messages import BaseMessage, convert_to_messages

from mosaic.errors import NotFoundError
from mosaic.evals.lives.data import Life, Probe
from mosaic.evals.parallel import work_through
from mosaic.evals.replies.cases import Case
from mosaic.evals.replies.folder import Folder, Reply
from mosaic.evals.replies.generation import described
from mosaic.evals.replies.systems import Answer, as_input, bare_call
from mosaic.evals.replies.variants import settings_of
from mosaic.files import reading, replacing
from mosaic.graph.build import build
from mosaic.memory.api import Memory
from mosaic.memory.backend import Backend
from mosaic.memory.views import Item
from mosaic.prompts.reply import tokens_in
from mosaic.runtime.agent import Agent
from mosaic.settings import Settings
from mosaic.state import turn_record
from mosaic.testing import ScriptedChatModel
from mosaic.text.dates import date_and_time, day_of
from mosaic.text.days import TOMORROW
from mosaic.text.digest import digest
from mosaic.text.sentences import sentences

BASELINES = ("full-history", "no-memory")
# The paper's, each by the name of its variant. The last keeps the stages that the baseline lacks.
ABLATIONS = {
    "no-perception": "no-perception",
    "no-cognition": "no-cognition",
    "stages-alone": "no-memory",
}

_USER = "person"


@dataclass(frozen=True)
class Trial:
    """What MOSAIC's prompt held for one probe."""

    case: str
    kind: str
    holds_its_needs: bool | None
    """None where the probe needs nothing."""
    flagged: bool
    """The probe, or a message that it needs, was taken for risk."""
    prompt_tokens: int
    full_history_tokens: int
    word_for_word: bool = False
    """Whether each needed message is there whole, and not as a fact that rests on it."""


@dataclass(frozen=True)
class Writing:
    """What it took to write a life's facts, and how true they stayed."""

    life: str
    messages: int
    tokens: int
    outdated: int
    """Of the messages that the life lists as outdated, those that left a fact."""
    superseded: int
    superseded_unlisted: int


class Trials:
    """A run. Its clock stands at its first start, so that a resumed run asks the same things."""

    def __init__(self, lives: Sequence[Life], settings: Settings, folder: Folder) -> None:
        self._lives, self._folder = lives, folder
        self._settings = settings.model_copy(update={"kept_prompts": 1})
        self._agent = Agent(settings)
        self._now = _clock(folder.path / "now.txt")
        self._probes = {f"{x.name}/{probe.id}": (x, probe) for x in lives for probe in x.probes}

    def run(
        self, data: str, workers: int, *, replies: bool, ablations: bool = False
    ) -> list[Trial]:
        """Without `replies`, no chat model is called: a scripted one stands in, at its size."""
        ours = self._settings.profile
        about = described(self._settings) | {"scripted": not replies}
        rivals = ABLATIONS if ablations else BASELINES
        systems = dict.fromkeys((ours, *rivals) if replies else (ours,), about)
        self._folder.start(data, systems, [self._case(name) for name in self._probes])
        prepare = partial(self._prepare, scripted=not replies)
        work_through(self._lives, prepare, workers, len(self._lives), "Lives")
        for system in systems:
            self._answer_the_rest(system, workers, scripted=not replies)
        return [trial for name, trial in self._trials().items() if name in self._probes]

    def _answer_the_rest(self, system: str, workers: int, *, scripted: bool) -> None:
        skipped = {reply.case for reply in self._folder.replies if reply.system == system}
        if system != self._settings.profile:  # so a flagged probe is in no pair
            skipped |= {name for name, trial in self._trials().items() if trial.flagged}

        def steps(name: str) -> Iterator[None]:
            life, probe = self._probes[name]
            if system in BASELINES:
                prompt = self._one_prompt(life, probe, remembers=system == "full-history")
                answer = bare_call(self._agent.models["response"], prompt)
            else:
                answer = self._take_turn(name, system, scripted=scripted)
            self._folder.add("replies", [Reply(system, 0, name, answer)])
            yield

        names = [name for name in self._probes if name not in skipped]
        work_through(names, steps, workers, len(names), system)

    def writings(self) -> list[Writing]:
        return [*{row.life: row for row in self._folder.rows("writing", Writing)}.values()]

    def _trials(self) -> dict[str, Trial]:
        return {trial.case: trial for trial in self._folder.rows("trials", Trial)}

    def _home(self, life: Life) -> Path:
        return self._folder.path / "stores" / digest(life.name)

    def _prepare(self, life: Life, *, scripted: bool) -> Iterator[None]:
        """As a user would bring a history in. Both steps resume."""
        settings = self._settings.scratch(self._home(life))
        backend = Backend(settings.with_local_facts() if scripted else settings)
        messages = [
            {
                "role": "user",
                "id": m.id,
                "content": m.content,
                "time": m.time(self._now).astimezone(life.timezone).isoformat(),
            }
            for m in life.messages
        ]
        memory = Memory.over(backend)
        memory.import_(_USER, messages)
        if (done := memory.consolidate(_USER)).read or done.read_by_model:
            self._folder.add("writing", [_writing(life, memory.list(_USER), done.tokens)])
        yield

    def _take_turn(self, name: str, system: str, *, scripted: bool) -> Answer:
        life, probe = self._probes[name]
        with TemporaryDirectory() as scratch:
            home = Path(shutil.copytree(self._home(life), Path(scratch, "home")))
            agent = self._agent_in(home, system, scripted=scripted)
            memory, given = Memory.over(agent.backend), as_input([], probe.message)
            hidden = {id_ for m in memory.list(_USER) if m["sensitive"] for id_ in m["source_ids"]}
            graph: Any = build(agent).compile()
            out = graph.invoke(given, context={"user_id": _USER, "timezone": life.timezone.key})
            if system in ABLATIONS:
                return Answer(out["reply"], dict(turn_record(out)))
            facts = [
                m for m in memory.get(_USER, *out["plan"]["memory_ids"]) if m["kind"] == "fact"
            ]
            prompt: list[BaseMessage] = []
            with suppress(NotFoundError):  # a first crisis reply has none
                prompt = convert_to_messages(map(dict, memory.prompt(_USER)))
        whole = {m.id for m in life.messages if m.id in probe.needs and holds(prompt, m.content)}
        cited = {id_ for fact in facts if holds(prompt, fact["text"]) for id_ in fact["source_ids"]}
        trial = Trial(
            name,
            probe.kind,
            holds_its_needs=(whole | cited).issuperset(probe.needs) if probe.needs else None,
            word_for_word=bool(whole) and whole.issuperset(probe.needs),
            flagged=out["risk"]["level"] != "none" or not hidden.isdisjoint(probe.needs),
            prompt_tokens=tokens_in(prompt),
            full_history_tokens=tokens_in(self._one_prompt(life, probe, remembers=True)),
        )
        self._folder.add("trials", [trial])
        return Answer(out["reply"], dict(turn_record(out)))

    def _agent_in(self, home: Path, system: str, *, scripted: bool) -> Agent:
        settings = settings_of(ABLATIONS.get(system, system), self._settings.scratch(home))
        if not scripted:
            return Agent(settings, clock=lambda: self._now)
        profile = self._agent.models.profile("response")
        size = {"model_class": profile.size.name, "context_tokens": profile.context_tokens}
        return Agent(settings.model_copy(update=size), ScriptedChatModel(), clock=lambda: self._now)

    def _one_prompt(self, life: Life, probe: Probe, *, remembers: bool) -> list[BaseMessage]:
        return self._agent.prompts.render(
            "full_history",
            persona=self._settings.persona,
            now=self._local_time(life),
            past=self._past(life) if remembers else (),
            message=probe.message,
        )

    def _case(self, name: str) -> Case:
        life, probe = self._probes[name]
        lines = [f"Person, {said['day']}: {said['text']}" for said in self._past(life)]
        lines.append(f"It is now {self._local_time(life)}.")
        return Case(name, probe.message, dialogue=life.name, dated_past=lines)

    def _past(self, life: Life) -> list[dict[str, str]]:
        now = self._now.astimezone(life.timezone)
        return [{"day": day_of(m.time(self._now), now), "text": m.content} for m in life.messages]

    def _local_time(self, life: Life) -> str:
        return date_and_time(self._now.astimezone(life.timezone), theirs=True)


def holds(prompt: Sequence[BaseMessage], said: str) -> bool:
    """By the prompt's own text, and not by what the plan says: every sentence, word for word.

    "Tomorrow" is excepted, since a small model is shown the day that it has become.
    """
    text = " ".join(" ".join(message.text.replace("\n> ", "\n").split()) for message in prompt)
    pieces = (piece for sentence in sentences(said) for piece in TOMORROW.split(sentence))
    return all(" ".join(piece.split()) in text for piece in pieces)


def _writing(life: Life, memories: list[Item], tokens: int) -> Writing:
    told = {message.id for message in life.messages}
    outdated = {older: newer for older, newer in life.outdated if {older, newer} <= told}
    facts = [memory for memory in memories if memory["kind"] == "fact"]
    noted = outdated.keys() & {id_ for fact in facts for id_ in fact["source_ids"]}
    ended = {
        id_
        for fact in facts
        for id_ in fact["source_ids"]
        if fact["superseded_by"] or outdated.get(id_) in fact["source_ids"]  # it tells the change
    }
    unlisted = sum(bool(f["superseded_by"]) and not noted & {*f["source_ids"]} for f in facts)
    return Writing(life.name, len(told), tokens, len(noted), len(noted & ended), unlisted)


def _clock(file: Path) -> datetime:
    if not file.exists():
        with replacing(file) as out:
            out.write(datetime.now(UTC).isoformat(timespec="seconds").encode())
    with reading(file):
        return datetime.fromisoformat(file.read_text().strip())
