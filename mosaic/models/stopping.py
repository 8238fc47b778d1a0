"""Lets someone stop waiting for a chat model, even for one that hangs."""

from collections.abc import Generator, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from typing import Any

from mosaic.errors import ModelUnavailableError

Stop = Future[Any]

_stop: ContextVar[Stop | None] = ContextVar("stop", default=None)


@contextmanager
def stopped_by(stop: Stop | None) -> Iterator[None]:
    """Once `stop` is done, every call made within fails as if its model were down."""
    token = _stop.set(stop)
    try:
        yield
    finally:
        _stop.reset(token)


def until_stopped(pieces: Generator[str, None, None]) -> Generator[str, None, None]:
    if (stop := _stop.get()) is None:
        yield from pieces
        return
    # A blocked read cannot be interrupted, so it is left behind on a thread of its own.
    reader, context = ThreadPoolExecutor(1, "mosaic-model"), copy_context()
    try:
        while not stop.done():
            coming = reader.submit(context.run, lambda: next(pieces, None))
            if coming in wait([coming, stop], return_when=FIRST_COMPLETED).done:
                if (piece := coming.result()) is None:
                    return
                yield piece
        raise ModelUnavailableError("The reply was stopped.")
    finally:
        reader.submit(context.run, pieces.close)
        reader.shutdown(wait=not stop.done())
