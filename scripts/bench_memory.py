"""Search, forgetting, import and peak memory as one person's memory, and then the crowd, grows.

Run as `python scripts/bench_memory.py`. The messages are synthetic.
"""

import random
import resource
import tempfile
import time
from pathlib import Path
from statistics import median

from mosaic import Memory, Settings

chance = random.Random(0)
WHO = [
    "my sister",
    "my boss",
    "the neighbour",
    "Priya",
    "my dad",
    "the landlord",
    "Tom",
    "my coach",
]
DID = ["argued about", "paid for", "forgot", "repaired", "worried about", "planned", "cancelled"]
WHAT = [
    "the garden",
    "the wedding",
    "my exam",
    "the boiler",
    "a trip",
    "the dog",
    "the rent",
    "lunch",
]
HOW = ["tired", "relieved", "annoyed", "proud", "uneasy", "hopeful"]


def history(size: int) -> list[tuple[str, str]]:
    pick = chance.choice
    return [
        (
            "user",
            f"Today {pick(WHO)} {pick(DID)} {pick(WHAT)} near stop {chance.randrange(10**5)}, and "
            f"later {pick(WHO)} {pick(DID)} {pick(WHAT)}, which left me feeling {pick(HOW)}.",
        )
        for _ in range(size)
    ]


def report(memory: Memory, label: str, people: list[str], size: int) -> None:
    started = time.perf_counter()
    for person in people:
        memory.import_(person, history(size))
    rate = len(people) * size / (time.perf_counter() - started)
    searches = []
    for _ in range(20):
        query = f"Who {chance.choice(DID)} {chance.choice(WHAT)} with {chance.choice(WHO)}?"
        started = time.perf_counter()
        assert memory.search(chance.choice(people), query, 10)
        searches.append(1000 * (time.perf_counter() - started))
    forgettings = []
    for person in chance.choices(people, k=5):
        doomed = chance.choice(memory.list(person))["id"]
        started = time.perf_counter()
        memory.forget(person, doomed)
        forgettings.append(1000 * (time.perf_counter() - started))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024**2
    times = f"{median(searches):.0f} ms | {median(forgettings):.0f} ms"
    print(f"| {label} | {times} | {rate:.0f}/s | {peak:.1f} GB |", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home:
        memory = Memory(Settings().scratch(Path(home)))
        memory.import_("warm-up", history(10))
        memory.search("warm-up", "Who forgot lunch?")
        for first, last in ((0, 200), (200, 2000)):
            report(memory, f"{last:,} people of 10", [f"crowd{n}" for n in range(first, last)], 10)
        for size in (5_000, 50_000):
            report(memory, f"{size:,} memories", [f"person{size}"], size)
