"""The form in which a model hands in its facts."""

from datetime import date
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, Field, OnErrorOmit, WrapValidator

from mosaic.state import Topic
from mosaic.text.escaping import storable


def _one_line(text: Any) -> str:
    return " ".join(storable(str(text or "")).split())


def _or_none(value: Any, parse: Any) -> Any:
    try:
        return parse(value)
    except ValueError:
        return None


Line = Annotated[str, BeforeValidator(_one_line)]


class Note(BaseModel):
    messages: list[int]
    quote: Line
    fact: Line = Field(min_length=1, max_length=500)
    topic: Annotated[Topic | Literal["wish", "upcoming"], BeforeValidator(lambda t: str(t).lower())]
    importance: int = Field(ge=1, le=3)
    about: Line = Field(default="", max_length=80)
    when: Annotated[date | None, WrapValidator(_or_none)] = None
    replaces: list[int] = []
    outdates: list[int] = []

    @property
    def public_topic(self) -> Topic:
        if self.topic == "wish":
            return "preference"
        return "event" if self.topic == "upcoming" else self.topic


class Notes(BaseModel):
    facts: list[OnErrorOmit[Note]]
    unreal: list[int] = []
