"""The routes behind the page's screens."""

from datetime import date, timedelta
from typing import Annotated, Any

from fastapi import APIRouter, Body, Query, Request

from mosaic.context import Context
from mosaic.maps.profiles import Cast
from mosaic.memory import views
from mosaic.memory.backend import Backend
from mosaic.memory.consolidation import unread_imports
from mosaic.memory.conversation import person_key
from mosaic.memory.readable import HEADINGS
from mosaic.memory.store import tokens
from mosaic.memory.views import Item
from mosaic.safety.script import every_helpline
from mosaic.server.access import Holder, Kept, User
from mosaic.server.browser import mood_chart
from mosaic.server.browser.markdown import as_html
from mosaic.server.conversations import Said
from mosaic.state import Help

router = APIRouter(prefix="/page", include_in_schema=False)

_WEEK_WIDTH = 75  # pixels
_MOST_MARKDOWN = 200_000  # characters


@router.get("/help")
def where_to_turn(request: Request, timezone: str = "", locale: str = "") -> list[Help]:
    """It needs no token and no store."""
    context = Context.of({"timezone": timezone, "locale": locale})
    return every_helpline(context, request.app.state.backend.settings)


@router.post("/sign-in")
def sign_in(holder: Holder, user: User, request: Request) -> dict[str, str | None]:
    return {"user": user, "token": request.app.state.links.trade(holder)}


@router.delete("/sign-in", status_code=204)
def sign_out(holder: Holder, user: User, request: Request) -> None:
    tokens.revoke(request.app.state.backend.store, holder.id)


@router.get("/setup")
def setup(holder: Holder, request: Request) -> dict[str, Any]:
    settings = request.app.state.backend.settings
    cast = Cast.of(settings.maps)
    return {
        "headings": HEADINGS,
        "most_bytes": settings.server.max_request_bytes,
        "agents": [
            {
                "name": name,
                "chosen": name in settings.maps.agents,
                "weights": dict(zip(cast.domains, weights, strict=True)),
            }
            for name, weights in cast.profiles.items()
        ],
    }


@router.get("/counts")
def counts(user: User, request: Request) -> dict[str, int]:
    """By these an open tab learns what was said or erased elsewhere."""
    backend: Backend = request.app.state.backend
    with backend.store.open(str(person_key(user))) as store:
        person = store.person
        return {"erasures": person.erasures, "turns": person.turns, "unread": unread_imports(store)}


@router.get("/conversation")
def conversation(said: Said) -> dict[str, Any]:
    answers = (
        line["reply"] if line["role"] == "user" else line["message"] for line in said["lines"]
    )
    lines = zip(said["lines"], answers, strict=True)
    return {**said, "lines": [{**line, "html": as_html(text or "")} for line, text in lines]}


@router.post("/markdown")
def markdown(
    holder: Holder, text: Annotated[str, Body(embed=True, max_length=_MOST_MARKDOWN)]
) -> str:
    return as_html(text)


@router.post("/memories")
def memories(
    user: User, memory: Kept, ids: Annotated[list[str], Body(max_length=5000)]
) -> list[Item]:
    return memory.get(user, *ids)


@router.get("/moods")
def moods(
    user: User,
    request: Request,
    width: Annotated[int, Query(ge=150, le=2000)],
    dark: bool = False,
    until: date = date.max,
) -> dict[str, Any] | None:
    """As many weeks as fit, up to the last day with a feeling by `until`."""
    backend: Backend = request.app.state.backend
    length = timedelta(weeks=width // _WEEK_WIDTH)
    with backend.store.open(str(person_key(user))) as store:
        felt = set(views.days_felt(store).values())
        if not (last := max((day for day in felt if day <= until), default=None)):
            return None
        first = date.fromordinal(max(1, last.toordinal() - length.days))
        days = views.moods(store, first, last)
    picture, places = mood_chart.draw(days, first, last, width, dark=dark)
    return {
        "picture": picture,
        "days": [{**day, "x": x, "y": y} for day, (x, y) in zip(days, places, strict=True)],
        "earlier": max((day for day in felt if day < first), default=None),
    }
