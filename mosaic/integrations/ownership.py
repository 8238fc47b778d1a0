"""Refuses another person's thread in an agent that we did not compile.

LangGraph streams a checkpoint's values before it runs any node, and a middleware has no earlier
hook than its own channel being loaded. That is told nothing of the run, so it asks its caller.
"""

import inspect
from collections.abc import Mapping
from typing import Any, Self

from langgraph.channels import LastValue

from mosaic.context import Context
from mosaic.errors import InputError
from mosaic.memory.conversation import person_key
from mosaic.memory.threads import SOMEONE_ELSES
from mosaic.runtime.run import identity

_CALLERS = 4


class Owned(LastValue[Any]):
    """A channel whose value names its `owner`."""

    def from_checkpoint(self, checkpoint: Any) -> Self:
        owner = checkpoint.get("owner") if isinstance(checkpoint, Mapping) else None
        if owner and (loop := _loading_loop()):
            run = loop.config["configurable"]
            context = Context.of(run["__pregel_runtime"].context)
            user = identity(run.get("langgraph_auth_user_id"), context)
            resumes = user is None and not isinstance(loop.input, Mapping)
            if not resumes and owner != person_key(user, str(run["thread_id"])):
                raise InputError(SOMEONE_ELSES)
        return super().from_checkpoint(checkpoint)


def _loading_loop() -> Any:
    """None where the state is only being read, as by `get_state`."""
    frame = inspect.currentframe()
    for _ in range(_CALLERS):
        if (frame := frame and frame.f_back) and frame.f_code.co_name in (
            "__enter__",
            "__aenter__",
        ):
            caller = frame.f_locals.get("self")
            return caller if type(caller).__name__.endswith("PregelLoop") else None
    return None
