"""Runs work on a few threads, with a progress bar."""

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from threading import Event
from typing import TypeVar

from tqdm import tqdm

Job = TypeVar("Job")


def work_through(
    jobs: Sequence[Job], steps: Callable[[Job], Iterable[object]], workers: int, total: int, of: str
) -> None:
    """Each job yields after each of its steps. An error or Ctrl-C stops all at their next."""
    stopping = Event()

    def run(job: Job) -> None:
        try:
            for _ in () if stopping.is_set() else steps(job):
                progress.update()
                if stopping.is_set():
                    return
        except BaseException:
            stopping.set()
            raise

    with tqdm(total=total, desc=of, disable=None) as progress, ThreadPoolExecutor(workers) as pool:
        try:
            list(pool.map(run, jobs))
        finally:
            stopping.set()
