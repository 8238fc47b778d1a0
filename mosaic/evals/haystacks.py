"""Reads the public data sets of long histories, in the layout that their authors publish."""

import re
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

from mosaic.files import json_items, reading


@dataclass(frozen=True)
class Haystack:
    """A history to import, and queries with the ids of the messages that answer them."""

    messages: list[dict[str, Any]]
    queries: list[tuple[str, set[str]]]


def locomo(folder: Path) -> list[Haystack]:
    files = sorted(folder.glob("locomo*.json")) or [folder / "locomo10.json"]
    with reading(files[0]):
        return [_locomo_sample(sample) for sample in json_items(files[0])]


def _locomo_sample(sample: dict[str, Any]) -> Haystack:
    talk, messages = sample["conversation"], []
    for number in sorted(int(key[8:]) for key in talk if re.fullmatch(r"session_\d+", key)):
        written = f"{talk[f'session_{number}_date_time']} +0000"
        time = datetime.strptime(written, "%I:%M %p on %d %B, %Y %z").isoformat()
        messages += [
            {
                "role": "user",
                "content": f"{t['speaker']}: {t['text']}",
                "id": t["dia_id"],
                "time": time,
            }
            for t in talk[f"session_{number}"]
        ]
    ids = {message["id"] for message in messages}
    answerable = (qa for qa in sample["qa"] if qa["category"] != 5)
    queries = [(qa["question"], ids.intersection(qa["evidence"])) for qa in answerable]
    return Haystack(messages, [query for query in queries if query[1]])


def madial_bench(folder: Path) -> list[Haystack]:
    """One pool of memories. A query is the dialogue before its first test turn."""
    with reading(folder):
        memories, dialogues = (
            json_items(folder / f"MADial-Bench-en-{part}.json") for part in ("memory", "dialogue")
        )
        messages = [
            {"role": "user", "content": memory["event"], "id": key}
            for line in memories
            for key, memory in line.items()
        ]
        queries = [
            ("".join(d["dialogue"][1 : d["test-turn"][0]]), set(map(str, d["relevant-id"])))
            for d in dialogues
        ]
    return [Haystack(messages, queries)]
