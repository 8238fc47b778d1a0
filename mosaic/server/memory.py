"""The routes for a person's memory."""

from datetime import date
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Body, Query
from fastapi.responses import HTMLResponse

from mosaic.errors import InputError
from mosaic.memory.views import About, Item, Mood
from mosaic.server.access import Holder, Kept, User
from mosaic.state import Tier

router = APIRouter(tags=["memory"])


@router.get("/me")
def me(user: User) -> dict[str, str]:
    """Whom this token acts for."""
    return {"user": user}


@router.get("/memory")
def list_memories(user: User, memory: Kept, tier: Tier | None = None) -> list[Item]:
    """Everything that is remembered, oldest first."""
    return memory.list(user, tier=tier)


@router.post("/memory", status_code=201)
def add(
    user: User, memory: Kept, text: Annotated[str, Body()], pinned: Annotated[bool, Body()] = True
) -> Item:
    """Add a fact. A pinned one reaches every reply."""
    return memory.add(user, text, pinned=pinned)


@router.get("/about")
def about(user: User, memory: Kept) -> About:
    """The facts that hold now, by topic, and each person in their life."""
    return memory.about(user)


@router.get("/follow-ups")
def follow_ups(user: User, memory: Kept) -> list[Item]:
    """Events that are near or just past, and that have not come up yet."""
    return memory.follow_ups(user)


@router.get("/moods")
def moods(user: User, memory: Kept, since: date | None = None) -> list[Mood]:
    """The feeling of each day that showed one, and what it was about."""
    return memory.moods(user, since=since)


@router.post("/memory/search")
def search(
    user: User, memory: Kept, query: Annotated[str, Body()], k: Annotated[int, Body()] = 5
) -> list[Item]:
    """The best matches. The query is in the body, where no proxy logs it."""
    return memory.search(user, query, k)


@router.get("/memory/export")
def export(user: User, memory: Kept) -> dict[str, Any]:
    """Every turn and memory, as `mosaic memory import` takes them."""
    return memory.export(user)


@router.get("/memory/export.html", response_class=HTMLResponse)
def export_html(user: User, memory: Kept) -> str:
    """The same as a page for the person to read."""
    return memory.export_html(user)


@router.patch("/memory/{memory_id}")
def change(
    memory_id: str,
    user: User,
    memory: Kept,
    text: Annotated[str | None, Body(description="Its new words. The old are erased.")] = None,
    pinned: Annotated[bool | None, Body(description="Whether every reply gets it.")] = None,
    muted: Annotated[bool | None, Body(description="Whether it waits to be asked for.")] = None,
) -> Item:
    """Correct, pin or mute a memory."""
    match text, pinned, muted:
        case str(text), None, None:
            return memory.edit(user, memory_id, text)
        case None, bool(pinned), None:
            return memory.pin(user, memory_id, pinned=pinned)
        case None, None, bool(muted):
            return memory.mute(user, memory_id, muted=muted)
    raise InputError("Give one of text, pinned and muted.")


@router.delete("/memory/{memory_id}", status_code=204)
def forget(memory_id: str, user: User, memory: Kept) -> None:
    """Erase the message that it came from, and all that was made of it."""
    memory.forget(user, memory_id)


@router.delete("/memory", status_code=204)
def forget_all(
    user: User,
    holder: Holder,
    memory: Kept,
    all: Annotated[Literal["true"], Query()],
    keep_token: Annotated[bool, Query(description="Spare the token of this request.")] = False,
) -> None:
    """Erase the person, and their tokens. It takes `all=true`, so that an empty id cannot."""
    memory.forget_all(user, keep_token=holder.id if keep_token else None)


@router.delete("/risk", status_code=204)
def clear_risk(user: User, memory: Kept) -> None:
    """End the level of risk that is carried over from earlier messages."""
    memory.clear_risk(user)
