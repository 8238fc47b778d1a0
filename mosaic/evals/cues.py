"""LoCoMo-Plus: whether a turn recalls the old cue that its message only implies."""

import re
import shutil
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from tqdm import tqdm

from mosaic.evals import haystacks
from mosaic.files import json_items, reading
from mosaic.graph.build import build
from mosaic.memory.api import Memory
from mosaic.models.chat import GivenModels
from mosaic.runtime.agent import Agent
from mosaic.settings import ROLES, Settings
from mosaic.testing import ScriptedChatModel

_USER = "person"
_AFTER_THE_HISTORY = timedelta(days=7)
_DAYS = {"day": 1, "week": 7, "month": 30, "year": 365}
_COUNTS = ["one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"]


@dataclass(frozen=True)
class Pair:
    id: str
    cue: str
    message: str
    gap: timedelta


@dataclass(frozen=True)
class Result:
    pairs: int
    recalled: int
    percent: float


def evaluate(data: Path, settings: Settings, *, appraised: bool, workers: int) -> Result:
    """Unless the chat model has `appraised` the message, nothing tells recall what to look for."""
    histories, file = haystacks.locomo(data / "locomo"), data / "locomo_plus" / "pairs.json"
    pairs: dict[int, list[Pair]] = {}
    with reading(file):
        for number, item in enumerate(json_items(file)):
            cue, message = (_said_by_a(item[key]) for key in ("cue_dialogue", "trigger_query"))
            pair = Pair(f"cue{number}", cue, message, _gap(item["time_gap"]))
            pairs.setdefault(item["history"], []).append(pair)
        trials = [(histories[number].messages, own) for number, own in pairs.items()]
    settings = settings.with_local_facts()
    if not appraised:
        settings = settings.model_copy(update={"model_class": "small"})
    scripted = {role: ScriptedChatModel() for role in ROLES if not appraised or role != "cognition"}
    hits = (hit for trial in trials for hit in _recalled(*trial, settings, scripted, workers))
    found = [*tqdm(hits, total=sum(map(len, pairs.values())), leave=False, disable=None)]
    return Result(len(found), sum(found), round(100 * sum(found) / max(len(found), 1), 1))


def _recalled(
    history: list[dict[str, Any]],
    pairs: list[Pair],
    settings: Settings,
    model: GivenModels,
    workers: int,
) -> Iterator[bool]:
    """Every cue is read once in its place, and each trial forgets all but its own."""
    now = datetime.fromisoformat(history[-1]["time"]) + _AFTER_THE_HISTORY
    cues = [
        {"role": "user", "id": pair.id, "content": pair.cue, "time": (now - pair.gap).isoformat()}
        for pair in pairs
    ]
    with TemporaryDirectory() as scratch:
        agent = Agent(settings.scratch(Path(scratch, "all")), model)
        memory = Memory.over(agent.backend)
        memory.import_(_USER, sorted([*_as_a_chat(history), *cues], key=lambda m: m["time"]))
        memory.consolidate(_USER)
        sources = {m["id"]: m["source_ids"] for m in memory.list(_USER, tier="episodic")}

        def is_recalled(pair: Pair) -> bool:
            home = Path(shutil.copytree(Path(scratch, "all"), Path(scratch, pair.id)))
            agent = Agent(settings.scratch(home), model, clock=lambda: now)
            others = {other.id for other in pairs if other is not pair}
            if rivals := [id_ for id_, told in sources.items() if others.issuperset(told)]:
                Memory.over(agent.backend).forget(_USER, *rivals)
            graph: Any = build(agent).compile()
            out = graph.invoke({"messages": [("user", pair.message)]}, context={"user_id": _USER})
            return any(pair.id in sources.get(episode["id"], ()) for episode in out["episodes"])

        with ThreadPoolExecutor(workers) as pool:
            yield from pool.map(is_recalled, pairs)


def _as_a_chat(history: list[dict[str, Any]]) -> Iterator[dict[str, Any]]:
    """The first speaker is the person, and the other their companion."""
    person = history[0]["content"].partition(": ")[0]
    for message in history:
        speaker, _, text = message["content"].partition(": ")
        yield message | {"role": "user" if speaker == person else "assistant", "content": text}


def _said_by_a(dialogue: str) -> str:
    return " ".join(re.findall(r"^A: *(.+)", dialogue, re.MULTILINE)) or dialogue


def _gap(words: str) -> timedelta:
    """Such as "about six weeks later". "Several" and "a few" count as three."""
    said = words.lower().split()
    vague = 3 if {"several", "few"} & {*said} else 1
    count = next((_COUNTS.index(word) + 1 for word in said if word in _COUNTS), vague)
    return timedelta(days=count * next((d for unit, d in _DAYS.items() if unit in words), 30))
