"""The routes for a person's memory, turn records and feedback."""

from datetime import date
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Body, Depends, Path, Query, Request

from mosaic.affect.emotions import QUALITIES
from mosaic.maps.profiles import Cast
from mosaic.memory.api import MAX_RESULTS, Memory, PastTurn
from mosaic.memory.views import About, Item, Mood
from mosaic.server.access import THREAD_NAME, Holder, User, thread_of
from mosaic.state import Tier

router = APIRouter()

_LAST_TURN = 10**9


def _memory(request: Request) -> Memory:
    memory: Memory = request.app.state.memory
    return memory


Kept = Annotated[Memory, Depends(_memory)]
Number = Annotated[int, Path(ge=1, le=_LAST_TURN)]


@router.get("/me", tags=["memory"])
def me(user: User, request: Request) -> dict[str, Any]:
    """Whom this token acts for, and what the page needs to know of the settings."""
    maps = request.app.state.backend.settings.maps
    return {
        "user": user,
        "profiles": {name: name in maps.agents for name in Cast.of(maps).profiles},
        "valences": {emotion: quality.valence for emotion, quality in QUALITIES.items()},
    }


@router.get("/memory", tags=["memory"])
def list_memories(user: User, memory: Kept, tier: Tier | None = None) -> list[Item]:
    """Everything that is remembered, oldest first."""
    return memory.list(user, tier=tier)


@router.post("/memory", status_code=201, tags=["memory"])
def add(
    user: User, memory: Kept, text: Annotated[str, Body()], pinned: Annotated[bool, Body()] = True
) -> Item:
    """Add a fact. A pinned one reaches every reply."""
    return memory.add(user, text, pinned=pinned)


@router.get("/about", tags=["memory"])
def about(user: User, memory: Kept) -> About:
    """The facts that hold now, by topic, and each person in their life."""
    return memory.about(user)


@router.get("/follow-ups", tags=["memory"])
def follow_ups(user: User, memory: Kept) -> list[Item]:
    """Events that are near or just past, and that have not come up yet."""
    return memory.follow_ups(user)


@router.get("/moods", tags=["memory"])
def moods(user: User, memory: Kept, since: date | None = None) -> list[Mood]:
    """The feeling of each day that showed one, and what it was about."""
    return memory.moods(user, since=since)


@router.post("/memory/search", tags=["memory"])
def search(
    user: User, memory: Kept, query: Annotated[str, Body()], k: Annotated[int, Body()] = 5
) -> list[Item]:
    """The best matches. The query is in the body, where no proxy logs it."""
    return memory.search(user, query, k)


@router.get("/memory/export", tags=["memory"])
def export(user: User, memory: Kept) -> dict[str, Any]:
    """Every turn and memory, as `mosaic memory import` takes them."""
    return memory.export(user)


@router.patch("/memory/{memory_id}", tags=["memory"])
def edit(memory_id: str, user: User, memory: Kept, text: Annotated[str, Body(embed=True)]) -> Item:
    """Replace a memory's words, and erase the old ones."""
    return memory.edit(user, memory_id, text)


@router.delete("/memory/{memory_id}", status_code=204, tags=["memory"])
def forget(memory_id: str, user: User, memory: Kept) -> None:
    """Erase the message that it came from, and all that was made of it."""
    memory.forget(user, memory_id)


@router.delete("/memory", status_code=204, tags=["memory"])
def forget_all(
    user: User,
    holder: Holder,
    memory: Kept,
    all: Annotated[Literal["true"], Query()],
    keep_token: Annotated[bool, Query(description="Spare the token of this request.")] = False,
) -> None:
    """Erase the person, and their tokens. It takes `all=true`, so that an empty id cannot."""
    memory.forget_all(user, keep_token=holder.id if keep_token else None)


@router.delete("/risk", status_code=204, tags=["memory"])
def clear_risk(user: User, memory: Kept) -> None:
    """End the level of risk that is carried over from earlier messages."""
    memory.clear_risk(user)


@router.get("/threads", tags=["turns"])
def list_threads(user: User, memory: Kept) -> list[dict[str, str]]:
    """The conversations that were named through this server, newest first."""
    firsts = (_as_named(turn, user) for turn in memory.openings(user))
    return [
        {"name": t["thread"], "time": t["time"], "opening": t["message"][:200]}
        for t in firsts
        if t["thread"]
    ]


@router.get("/turns", tags=["turns"])
def list_turns(
    user: User,
    memory: Kept,
    thread: Annotated[str | None, Query(pattern=THREAD_NAME)] = None,
    limit: Annotated[int, Query(ge=1, le=MAX_RESULTS)] = 50,
) -> list[PastTurn]:
    """The latest turn records, oldest first."""
    found = memory.turns(user, limit, thread=thread and thread_of(user, thread))
    return [_as_named(turn, user) for turn in found]


@router.get("/turns/{number}", tags=["turns"])
def explain(number: Number, user: User, memory: Kept) -> PastTurn:
    """Why a reply was what it was."""
    return _as_named(memory.explain(user, number), user)


@router.get("/turns/{number}/memories", tags=["turns"])
def memories_given(number: Number, user: User, memory: Kept) -> list[Item]:
    """The memories that its plan gave the reply, oldest first."""
    plan = memory.explain(user, number).get("plan")
    return memory.get(user, *plan["memory_ids"]) if plan else []


@router.delete("/turns/{number}", status_code=204, tags=["turns"])
def forget_turn(number: Number, user: User, memory: Kept) -> None:
    """Erase a turn, whether or not it left a memory."""
    memory.forget_turn(user, number)


@router.post("/feedback", status_code=204, tags=["turns"])
def feedback(
    user: User,
    memory: Kept,
    rating: Annotated[float, Body(ge=-1, le=1)],
    turn: Annotated[int | None, Body(ge=1, le=_LAST_TURN)] = None,
) -> None:
    """Rate a reply from -1, unhelpful, to 1, helpful. By default, the latest."""
    memory.feedback(user, rating, turn=turn)


def _as_named(turn: PastTurn, user: str) -> PastTurn:
    """A thread from another interface has no name here."""
    name = (turn["thread"] or "").removeprefix(thread_of(user, ""))
    return {**turn, "thread": name if name != turn["thread"] else None} if turn["thread"] else turn
