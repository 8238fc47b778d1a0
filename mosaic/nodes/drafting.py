"""A reply that is written and checked ahead of time, and released only on request."""

from concurrent.futures import Future, wait

from langchain_core.runnables.config import ContextThreadPoolExecutor

from mosaic.nodes.response import respond
from mosaic.nodes.run import Run, Update
from mosaic.state import State


class Draft:
    def __init__(self, state: State, run: Run) -> None:
        self._cleared: Future[None] = Future()  # cancelling it raises in the guard that awaits it
        thread = ContextThreadPoolExecutor(1, "mosaic-draft")
        self._written = thread.submit(respond, state, run, self._cleared.result)
        thread.shutdown(wait=False)

    def release(self) -> Update:
        self._cleared.set_result(None)
        return self._written.result()

    def withdraw(self) -> None:
        """Unless it was released. Nobody need wait for its model to stop."""
        self._cleared.cancel()

    def wait(self) -> None:
        wait([self._written])
