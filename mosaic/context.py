"""What the caller says about one run. Studio builds its form from this."""

from collections.abc import Mapping
from typing import Any
from uuid import UUID
from zoneinfo import ZoneInfo

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator, model_validator

from mosaic.errors import InputError
from mosaic.settings import Names, Profile, Region

# An authenticated identity that may name any person: Studio's, or a service token's.
DEVELOPER = "langgraph-studio-user"

_READ_FROM_A_HOST = ("user_id", "timezone", "region", "locale", "minor", "incognito", "persona")


class Context(BaseModel):
    """Who is talking, and how to treat this run."""

    model_config = ConfigDict(use_attribute_docstrings=True)

    user_id: str | None = Field(default=None, max_length=1000)
    """Whose memory to use. Without it, memory belongs to the thread."""
    timezone: str | None = None
    """The person's time zone, such as Europe/Lisbon. It gives the date and a country."""
    region: Region | None = None
    """The person's country as two letters, such as US. It picks the helplines."""
    locale: str | None = Field(default=None, pattern=r"^[A-Za-z]{2,3}([-_][A-Za-z0-9]{2,8})*$")
    """The person's language, such as en-GB. With no region or time zone, its country is a guess."""
    minor: bool = False
    """Whether the person is under 18. They are reminded hourly that this is an AI."""
    incognito: bool = False
    """Whether to neither recall nor store anything."""
    opens: bool = False
    """Whether a run with no new user message writes the opening of a visit."""
    profile: Profile | None = None
    """The profile for this run, in place of the configured one."""
    persona: str | None = Field(default=None, max_length=20_000)
    """Who the agent is for this run."""
    top_k: int | None = Field(default=None, ge=0, le=20)
    """How many episodes are recalled in this run. With 0, the reply gets no memory at all."""
    min_relevance: float | None = Field(default=None, ge=0, le=1)
    """The closeness in meaning below which nothing is recalled in this run."""
    diversity: float | None = Field(default=None, ge=0, le=1)
    """The weight of redundancy among the recalled episodes in this run."""
    agents: Names | None = None
    """The profiles of MAPS that take part in this run."""
    rounds: int = Field(default=1, ge=1, le=10)
    """How many times each agent of the MAPS graph speaks."""

    @model_validator(mode="before")
    @classmethod
    def _read_blank_as_unset(cls, given: Any) -> Any:
        """A form sends an empty field as an empty string."""
        if not isinstance(given, Mapping):
            return given
        return {
            name: value for name, value in given.items() if value is not None and str(value).strip()
        }

    @field_validator("user_id", mode="before")
    @classmethod
    def _accept_database_keys(cls, value: Any) -> Any:
        return str(value) if type(value) in (int, UUID) else value

    @field_validator("timezone")
    @classmethod
    def _require_known_zone(cls, name: str | None) -> str | None:
        try:
            return name and ZoneInfo(name).key
        except (KeyError, OSError, ValueError):
            raise ValueError("use an IANA time zone, such as Europe/Lisbon") from None

    @classmethod
    def of(cls, given: object) -> "Context":
        """Read our fields from any context: ours, a dict, or a host graph's own class."""
        if isinstance(given, cls):
            return given
        # Only these: a host's own `profile` or `top_k` means something else.
        fields = {
            name: given.get(name) if isinstance(given, Mapping) else getattr(given, name, None)
            for name in _READ_FROM_A_HOST
        }
        if not isinstance(fields["persona"], str):  # so does a persona that is not text
            del fields["persona"]
        try:
            return cls.model_validate(fields)
        except ValidationError as error:
            problems = (f"{problem['loc'][0]}: {problem['msg']}" for problem in error.errors())
            raise InputError(f"Wrong context. {'; '.join(problems)}") from None
