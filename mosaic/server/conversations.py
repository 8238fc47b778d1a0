"""The routes for conversations, turn records and feedback."""

from typing import Annotated

from fastapi import APIRouter, Body, Depends, Path, Query, Request

from mosaic.memory.api import MAX_RESULTS, PastTurn
from mosaic.memory.transcripts import Heading, Transcript
from mosaic.memory.views import Item
from mosaic.server.access import THREAD_NAME, Kept, User, name_of, thread_of

router = APIRouter(tags=["turns"])

_LAST_TURN = 10**9
_MOST_LINES = 10_000

Number = Annotated[int, Path(ge=1, le=_LAST_TURN)]
AnyTurn = Annotated[int | None, Query(ge=1, le=_LAST_TURN, description="Any of its turns.")]
Thread = Annotated[str | None, Query(pattern=THREAD_NAME)]


@router.get("/conversations")
def list_conversations(
    user: User, memory: Kept, limit: Annotated[int, Query(ge=1, le=_MOST_LINES)] = 50
) -> list[Heading]:
    """From every interface and import, newest first."""
    found = memory.conversations(user, limit)
    return [{**heading, "thread": name_of(user, heading["thread"])} for heading in found]


@router.get("/conversation")
def conversation(
    user: User,
    memory: Kept,
    turn: AnyTurn = None,
    thread: Thread = None,
    span: Annotated[int, Query(ge=0, le=_MOST_LINES)] = 50,
) -> Transcript:
    """What was said within `span` turns of this one, or of this thread's last."""
    said = memory.conversation(user, turn, thread=thread and thread_of(user, thread), span=span)
    return {**said, "thread": name_of(user, said["thread"])}


Said = Annotated[Transcript, Depends(conversation)]


@router.delete("/conversation", status_code=204)
def forget_conversation(
    user: User, memory: Kept, turn: AnyTurn = None, thread: Thread = None
) -> None:
    """Erase it, and all that was made of it."""
    memory.forget_conversation(user, turn, thread=thread and thread_of(user, thread))


@router.post("/threads/{name}/stop", status_code=204)
async def stop(
    name: Annotated[str, Path(pattern=THREAD_NAME)], user: User, request: Request
) -> None:
    """End the `stoppable` turns that this worker has under way in the thread."""
    request.app.state.turns.stop(thread_of(user, name))


@router.get("/threads")
def list_threads(user: User, memory: Kept) -> list[dict[str, str]]:
    """The conversations that were named through this server, newest first."""
    firsts = (_as_named(turn, user) for turn in memory.openings(user))
    return [
        {"name": t["thread"], "time": t["time"], "opening": t["message"][:200]}
        for t in firsts
        if t["thread"]
    ]


@router.get("/turns")
def list_turns(
    user: User,
    memory: Kept,
    thread: Thread = None,
    limit: Annotated[int, Query(ge=1, le=MAX_RESULTS)] = 50,
) -> list[PastTurn]:
    """The latest turn records, oldest first."""
    found = memory.turns(user, limit, thread=thread and thread_of(user, thread))
    return [_as_named(turn, user) for turn in found]


@router.get("/turns/{number}")
def explain(number: Number, user: User, memory: Kept) -> PastTurn:
    """Why a reply was what it was."""
    return _as_named(memory.explain(user, number), user)


@router.get("/turns/{number}/memories")
def memories_given(number: Number, user: User, memory: Kept) -> list[Item]:
    """The memories that its plan gave the reply, oldest first."""
    plan = memory.explain(user, number).get("plan")
    return memory.get(user, *plan["memory_ids"]) if plan else []


@router.delete("/turns/{number}", status_code=204)
def forget_turn(number: Number, user: User, memory: Kept) -> None:
    """Erase a turn, whether or not it left a memory."""
    memory.forget_turn(user, number)


@router.post("/feedback", status_code=204)
def feedback(
    user: User,
    memory: Kept,
    rating: Annotated[float, Body(ge=-1, le=1)],
    turn: Annotated[int | None, Body(ge=1, le=_LAST_TURN)] = None,
) -> None:
    """Rate a reply from -1, unhelpful, to 1, helpful. By default, the latest."""
    memory.feedback(user, rating, turn=turn)


def _as_named(turn: PastTurn, user: str) -> PastTurn:
    return {**turn, "thread": name_of(user, turn["thread"])}
