"""The chat model of each role, whether it is embedded, on a server or the caller's own."""

import copy
import threading
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cache, partial
from typing import Any, Self

from cachetools import TTLCache, cached
from langchain_core.language_models import BaseChatModel, LanguageModelInput
from langchain_core.messages import AIMessage
from langchain_core.runnables import Runnable
from pydantic import HttpUrl, SecretStr

from mosaic.errors import SettingsError
from mosaic.models import profiles
from mosaic.models.profiles import ModelProfile, SizeClass
from mosaic.models.servers import client_for, dialect_of, served_profile
from mosaic.settings import EMBEDDED_MODEL, ROLES, Role, Settings

GivenModels = BaseChatModel | Mapping[Role, BaseChatModel] | None

# Two cores read a long prompt slowly, and a local engine that is busy is not a hung server.
_EMBEDDED_TIMEOUT = 600
# A server may have been down when it was asked, or be restarted with another context.
_PROFILE_SECONDS = 600


@dataclass(frozen=True)
class RoleModel:
    """A chat model, and what we know of it."""

    chat: Runnable[LanguageModelInput, AIMessage]
    name: str
    profile: ModelProfile = field(default_factory=ModelProfile)
    timeout: float | None = None
    own_client: bool = False
    """We built it, so it streams, says why it stopped, and has no retries of its own."""
    fields: Mapping[str, Any] = field(default_factory=dict)
    """What each request of our own client asks for, before its dialect is applied."""

    @classmethod
    def given(cls, chat: Runnable[Any, Any], settings: Settings) -> Self:
        name = getattr(chat, "model_name", None) or getattr(chat, "model", None)
        name = name if isinstance(name, str) else chat.get_name()
        return cls(chat, name, profiles.profile_of(chat, settings))

    def sending(self, most_tokens: int | None = None, **fields: Any) -> dict[str, Any]:
        """Call options that add these fields to the request, if the client is our own."""
        fields |= {"max_tokens": most_tokens} if most_tokens else {}
        return {"extra_body": {**self.fields, **fields}} if fields and self.own_client else {}


class ChatModels:
    """Builds each role's client when it is first needed."""

    def __init__(self, settings: Settings, given: GivenModels = None) -> None:
        if not isinstance(given, Mapping):
            given = {} if given is None else dict.fromkeys(ROLES, given)
        if not all(role in ROLES and isinstance(chat, Runnable) for role, chat in given.items()):
            raise SettingsError(
                f"model= takes a LangChain chat model, or a dict of them by role: {ROLES}. "
                "To choose one by name, pass settings=Settings(model=...)."
            )
        self._settings = settings
        self._given = {role: RoleModel.given(chat, settings) for role, chat in given.items()}
        self._built: dict[Role, RoleModel] = {}
        self._lock = threading.Lock()
        self._dialect = cache(dialect_of)
        self._served_profile = cached(
            TTLCache(len(ROLES), _PROFILE_SECONDS), condition=threading.Condition()
        )(partial(served_profile, settings=settings))

    def filled_with(self, model: RoleModel) -> Self:
        """The same, with this model in each role that the user chose none for."""
        filled = copy.copy(self)
        filled._given = self._given | {role: model for role in ROLES if not self.is_chosen(role)}
        return filled

    def is_chosen(self, role: Role) -> bool:
        """Whether the user gave or named its model, so that no default has to be downloaded."""
        return role in self._given or bool(self._settings.endpoint(role).model)

    def size_class(self, role: Role) -> SizeClass:
        """It waits for nothing."""
        embedded = role not in self._given and not self._settings.endpoint(role).base_url
        return profiles.size_class(self._settings, profiles.SMALL if embedded else profiles.CAPABLE)

    def profile(self, role: Role) -> ModelProfile:
        """It may ask a server, but loads no model."""
        if role in self._given:
            return self._given[role].profile
        if (endpoint := self._settings.endpoint(role)).base_url:
            return replace(self._served_profile(endpoint), dialect=self._dialect(endpoint))
        return ModelProfile(
            self.size_class(role),
            self._settings.context_tokens or profiles.ASSUMED_CONTEXT,
            json_schema=True,
            grammars=True,
            dialect=self._dialect(endpoint),
        )

    def __getitem__(self, role: Role) -> RoleModel:
        if role in self._given:
            return self._given[role]
        profile = self.profile(role)
        with self._lock:
            if role not in self._built or self._built[role].profile != profile:
                self._built[role] = _connect(role, profile, self._settings)
            return self._built[role]


def _connect(role: Role, profile: ModelProfile, settings: Settings) -> RoleModel:
    endpoint = settings.endpoint(role)
    name = endpoint.model or EMBEDDED_MODEL
    fields = {
        "max_tokens": profile.output_tokens,
        "temperature": settings.temperature if role == "response" else 0,
        "seed": settings.random_seed,
    }
    if url := endpoint.base_url:
        chat = client_for(url, endpoint.api_key, model=name, timeout=settings.timeout)
        name = f"{name} at {url.host}:{url.port}"
        return RoleModel(chat, name, profile, settings.timeout, True, fields)

    from mosaic.models.embedded.engine import engine_address
    from mosaic.models.encoders.pretrained import InstructedEncoder, shared
    from mosaic.models.hub import PAIR_MODEL, chat_model_file

    # Storing a fact will need it, and loading it takes a gigabyte that the engine will want.
    shared(InstructedEncoder, PAIR_MODEL, settings.device).load()
    address, key = engine_address(chat_model_file(name, settings), profile.context_tokens)
    brief = profile.size.reply_tokens if role == "response" else profile.size.analysis_tokens
    fields |= {"max_tokens": brief or profile.output_tokens, "id_slot": ROLES.index(role)}
    chat = client_for(HttpUrl(address), SecretStr(key), model=name, timeout=_EMBEDDED_TIMEOUT)
    return RoleModel(chat, name, profile, _EMBEDDED_TIMEOUT, True, fields)
