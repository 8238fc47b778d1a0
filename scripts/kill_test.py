"""Kills two processes that share one person's memory, at random moments, and counts the damage.

Run as `python scripts/kill_test.py [KILLS]`.
"""

import json
import multiprocessing
import os
import random
import sys
import tempfile
import time
from collections import Counter
from itertools import count
from pathlib import Path

from mosaic import Memory, Settings, create_graph
from mosaic.testing import ScriptedChatModel


def work(home: Path, log: Path) -> None:
    """Talk, forget and consolidate for ever, noting each step that was acknowledged."""
    settings = Settings().scratch(home)
    graph, memory = create_graph(settings, model=ScriptedChatModel()), Memory(settings)
    with log.open("a", buffering=1) as noted:
        for step in count():
            word = f"plant{os.getpid()}x{step}z"
            graph.invoke({"messages": [("user", f"I own a {word}")]}, context={"user_id": "ana"})
            print("said", word, file=noted)
            if step % 3 == 1:
                print("forgetting", word, file=noted)
                memory.forget("ana", *(i["id"] for i in memory.list("ana") if word in i["text"]))
                print("forgot", word, file=noted)
            elif step % 3 == 2:
                memory.consolidate("ana")


def run(home: Path, kills: int) -> dict[str, int]:
    chance, logs = random.Random(0), []
    processes = multiprocessing.get_context("forkserver")
    processes.set_forkserver_preload(["sentence_transformers", "chromadb", "mosaic.graph.build"])
    for pair in range(kills // 2):
        logs += [home.parent / f"log{pair}{side}" for side in "ab"]
        workers = [processes.Process(target=work, args=(home, log)) for log in logs[-2:]]
        for worker in workers:
            worker.start()
        while not all(log.exists() and log.stat().st_size for log in logs[-2:]):
            assert all(worker.is_alive() for worker in workers), "a worker could not use the store"
            time.sleep(0.05)
        for worker in workers:
            time.sleep(chance.uniform(0, 2))
            assert worker.is_alive(), "a worker failed by itself"
            worker.kill()
            worker.join()
    return _damage(home, dict(line.split()[::-1] for log in logs for line in log.open()))


def _damage(home: Path, last_noted: dict[str, str]) -> dict[str, int]:
    memory = Memory(Settings().scratch(home))
    stored = json.dumps(memory.list("ana"))
    on_disk = b"".join(path.read_bytes() for path in home.rglob("*") if path.is_file())
    kept = [word for word, step in last_noted.items() if step == "said"]
    return {
        "acknowledged": len(last_noted),
        "killed_while_forgetting": Counter(last_noted.values())["forgetting"],
        "lost": sum(word not in stored for word in kept),
        "unsearchable": sum(word not in str(memory.search("ana", word, 10)) for word in kept),
        "unerased": sum(
            w.encode() in on_disk for w, step in last_noted.items() if step == "forgot"
        ),
    }


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        print(run(Path(folder) / "home", int(sys.argv[1]) if sys.argv[1:] else 50))
