"""Every setting, typed and described once, and the two profiles."""

import difflib
import logging
import os
import re
import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal, Self, get_args

import platformdirs
import pydantic_settings
from dotenv import dotenv_values
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    HttpUrl,
    SecretStr,
    ValidationError,
    model_validator,
)
from pydantic_settings import BaseSettings, PydanticBaseSettingsSource, SettingsConfigDict

from mosaic.errors import SettingsError

EMBEDDED_MODEL = "HuggingFaceTB/SmolLM3-3B"

Role = Literal["perception", "cognition", "event", "response"]
ROLES: tuple[Role, ...] = get_args(Role)
Profile = Literal["default", "paper"]
ModelClass = Literal["capable", "small"]
Share = Annotated[float, Field(ge=0, le=1)]
Folder = Annotated[Path, AfterValidator(lambda path: path.expanduser().resolve())]


def _country_code(code: str) -> str:
    return "GB" if code.strip().upper() == "UK" else code.strip().upper()


Region = Annotated[
    str,
    Field(pattern="^[A-Z]{2}$"),
    BeforeValidator(lambda code: _country_code(code) if isinstance(code, str) else code),
]


Name = Annotated[str, AfterValidator(lambda name: name.strip().lower())]
Names = Annotated[
    tuple[str, ...],
    pydantic_settings.NoDecode,
    BeforeValidator(
        lambda names: re.findall(r'[^][",]+', names) if isinstance(names, str) else names
    ),
]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, use_attribute_docstrings=True)


class Endpoint(Section):
    """Where one role's chat model runs. What is left out comes from the top-level settings."""

    model: str | None = None
    """The model for this role."""
    base_url: HttpUrl | None = None
    """The server for this role."""
    api_key: SecretStr | None = None
    """The key for this role. A role with its own server never gets the top-level key."""
    extra_body: dict[str, Any] | None = None
    """The request fields for this role. One with its own server never gets the top-level ones."""

    def __hash__(self) -> int:
        return hash((self.model, self.base_url, self.api_key))


class Resources(Section):
    """Where a person at risk is pointed."""

    helpline: str | None = None
    """Reads on from "talk to", such as `our night team (555 0100)`."""
    emergency: str | None = None
    """Reads on from "call"."""


class Domain(Section):
    """One way of attending, for MAPS."""

    description: str = Field(min_length=1)
    """A few words that are typical of it."""
    manner: str | None = None
    """How a reply that is led by it sounds, such as `weigh the cost`."""
    example: str | None = None
    """Such a reply to "My entry did not win."."""


class Maps(Section):
    """The agents of MAPS."""

    agents: Names = ("spiritual", "rational")
    """The profiles that take part."""
    profiles: dict[Name, dict[Name, Share]] = {}
    """Your own profiles: for each, a weight from 0 to 1 by domain."""
    domains: dict[Name, Domain] = {}
    """Your own domains: a `description` and, if you like, a `manner` and an `example`."""
    weights: Folder | None = None
    """A file from `mosaic maps train`. It brings its own initialisation."""
    initialisation: Literal["grounded", "random"] | None = None
    """`grounded` in the domains' descriptions, or `random`, as in the `paper` profile."""
    generator: Literal["chat", "t5"] | None = None
    """The response role's `chat` model, or `t5`, as in the `paper` profile."""
    t5_model: str = "google/flan-t5-large"
    """The model for `t5`."""
    memory: bool = True
    """Whether agents carry a state from turn to turn, through the GRU."""
    adapter: bool = True
    """Whether the domain weights shape what an agent sees."""
    seed: int = 0
    """For random initialisation, and the order of training."""


class Server(Section):
    """The limits of `mosaic serve`, for each worker, and who may use the dev server."""

    max_turns: int = Field(default=64, ge=1)
    """How many turns may be under way at once. One more gets HTTP 429, unless it shows risk."""
    max_turns_a_person: int = Field(default=8, ge=1)
    """The same, for one person."""
    max_request_bytes: int = Field(default=100_000_000, ge=1000)
    """A larger request is refused with HTTP 413."""
    trust_developer: bool = True
    """Whether `langgraph dev` takes Studio and this machine's scripts with no token."""


class Method(Section):
    """How the stages work. The defaults are the `default` profile."""

    perception: Literal["encoder", "model", "off"] = "encoder"
    """Who reads the emotion: the local `encoder`, the chat `model` or, with `off`, nobody."""
    cognition: Literal["auto", "model", "encoder", "off"] = "auto"
    """Who appraises an English message: the chat `model`, or rules over the `encoder`'s reading.
    `auto` is the model if it is capable, and it then also screens for risk. With `off`, the reply
    is told nothing of the appraisal."""
    response: Literal["staged", "single", "single_reasoned"] = "staged"
    """What the reply is written from: the stages' notes or, in the paper's variants `single` and
    `single_reasoned`, the message and the memories alone."""
    chain_of_thought: bool = False
    """Whether the chat model reasons aloud, and names the keywords, before it answers."""
    summarize_episodes: bool = False
    """Whether the chat model summarises and explains the recalled episodes."""
    perspectives: bool = False
    """Whether the reply is told what each agent of MAPS notices."""
    similarity: Literal["hybrid", "keywords", "embedding"] = "hybrid"
    """The similarities of Eq. 6: words and meaning together, the paper's overlap of `keywords`,
    or the cosine of one `embedding`."""
    tiers: tuple[Literal["perceptual", "semantic", "episodic"], ...] = (
        "perceptual",
        "semantic",
        "episodic",
    )
    """The tiers that a reply may draw on. Seed episodes count as episodic."""
    flat: bool = False
    """Whether all tiers compete for the `top_k` places, with no hierarchy."""
    coping_keywords: bool = True
    """Whether recall uses K_c, the third dimension."""
    history_tokens: int | None = Field(default=None, ge=0)
    """How much of the thread the reply sees. Unset, 16,000 for a capable model and 450 for a
    small one. What is older comes back through memory."""
    memory_tokens: int | None = Field(default=None, ge=0)
    """How much dated memory the reply gets besides the `top_k` episodes. Unset, 3,000 for a
    capable model, and none for a small one or with your own reranker or `event` stage."""
    facts: Literal["auto", "reader"] = "auto"
    """Who writes facts. With `auto`, the event role's model if it is capable, and otherwise the
    local `reader`."""
    top_k: int = Field(default=3, ge=0, le=20)
    """How many episodes are recalled for a message. With 0, the reply gets no memory at all."""
    weights: tuple[Share, Share, Share] = (0.35, 0.35, 0.30)
    """The starting weights of emotion, situation and coping."""
    learning_rate: Share = 0.1
    """α: how fast a person's weights follow what helped."""
    decay_rate: float = Field(default=0.04, ge=0)
    """λ₀ of Eq. 7, per turn."""
    volatility_gain: float = Field(default=0.02, ge=0)
    """γ of Eq. 7."""
    decay_floor: Share = 0.97
    """The share of its score that a memory keeps however old it is."""
    diversity: Share = 0.3
    """λ_div: the weight of redundancy among the recalled episodes."""
    thresholds: tuple[int, int, int] = (1, 2, 2)
    """θp, θc, θe: the keyword matches that each tier needs, with `keywords` similarity."""
    min_relevance: Share = 0.23
    """The closeness in meaning below which nothing is recalled, with `hybrid` similarity."""
    gate: Share = 0.8
    """The situation similarity at which an episode makes the lower tiers needless."""
    search_window: int = Field(default=500, ge=1)
    """How many of the newest entries are searched, with `keywords` similarity."""

    @model_validator(mode="after")
    def _require_a_weight(self) -> Self:
        if not any(self.weights):
            raise ValueError("at least one of the weights must be above 0")
        return self


PROFILES: dict[Profile, dict[str, Any]] = {
    "default": {},
    "paper": {
        "perception": "model",
        "cognition": "model",
        "history_tokens": 450,
        "memory_tokens": 0,
        "facts": "reader",
        "chain_of_thought": True,
        "summarize_episodes": True,
        "similarity": "keywords",
        "decay_floor": 0.0,
    },
}


class _Toml(pydantic_settings.TomlConfigSettingsSource):
    def _read_file(self, file_path: Any) -> dict[str, Any]:
        return tomllib.loads(file_path.read_text(encoding="utf-8-sig"))


class Settings(BaseSettings):
    """Read from arguments, then `MOSAIC_*` variables, then `.env`, then `mosaic.toml`."""

    model_config = SettingsConfigDict(
        env_prefix="MOSAIC_",
        env_nested_delimiter="__",
        env_ignore_empty=True,
        env_file=".env",
        env_file_encoding="utf-8-sig",
        dotenv_filtering="only_existing",
        toml_file="mosaic.toml",
        extra="forbid",
        frozen=True,
        use_attribute_docstrings=True,
    )

    home: Folder = Field(default_factory=lambda: platformdirs.user_data_path("mosaic"))
    """The folder for people's data. Unset, the platform's: `~/.local/share/mosaic` on Linux."""
    cache: Folder = Field(default_factory=lambda: platformdirs.user_cache_path("mosaic"))
    """The folder for converted models, `~/.cache/mosaic` on Linux. Downloads go to the
    Hugging Face cache."""
    database_url: SecretStr | None = None
    """PostgreSQL, such as `postgresql://user:password@host/mosaic`, in place of the data folder."""
    chroma_url: HttpUrl | None = None
    """The Chroma server that goes with `database_url`, such as `http://localhost:8001`."""
    examples: Folder | None = None
    """The folder for your labelled examples of emotions. Unset, it is `examples` in `home`."""
    seeds: Folder | None = None
    """The seed pool's file. Unset, it is `seeds.json` in `home`. There need not be one."""
    profile: Profile = "default"
    """`default` is the best product; `paper` is the method as published."""
    model: str | None = None
    """The server's name for the model or, with no server, a GGUF file: a path or
    `owner/repository/file.gguf`. Unset, it is SmolLM3-3B."""
    base_url: HttpUrl | None = None
    """An OpenAI-compatible server, such as `http://localhost:11434/v1`."""
    api_key: SecretStr | None = None
    """The server's key. `OPENAI_API_KEY` is never read."""
    extra_body: dict[str, Any] | None = None
    """Fields to add to each request, such as `{"reasoning_effort": "low"}`. They overrule ours."""
    roles: dict[Role, Endpoint] = {}
    """A `model`, `base_url`, `api_key` and `extra_body` for each role that differs."""
    judge: Endpoint | None = None
    """A `model`, `base_url` and `api_key` for the judge of `mosaic eval`."""
    timeout: float = Field(default=60, gt=0)
    """Seconds to wait for a server's answer."""
    model_class: ModelClass | None = None
    """`capable` or `small`. Unset, an embedded model is small, and any other is capable."""
    context_tokens: int | None = Field(default=None, ge=2048)
    """The chat model's context. Unset, what its server or LangChain profile says, or else 4096."""
    kept_prompts: int = Field(default=20, ge=0)
    """How many of a person's latest prompts are stored, for `mosaic explain --prompt`."""
    thread_turns: int | None = Field(default=None, ge=10)
    """How many earlier turns, 10 or more, a thread's `messages` keep. Unset, all of them."""
    temperature: float = Field(default=0.4, ge=0, le=2)
    """The reply's sampling temperature."""
    random_seed: int | None = None
    """Makes the chat model's sampling repeatable, where its server allows."""
    persona: str = "You are Mosaic, a warm AI companion."
    """Who the agent is. It opens the reply's system prompt."""
    prompts: dict[str, str] = {}
    """Jinja sources that replace packaged prompts, by name."""
    quantization: Literal["Q8_0", "Q4_0"] | None = None
    """How a checkpoint is compressed. Unset, `Q8_0` for SmolLM2, which is less coherent at half
    the size, and `Q4_0` for the larger ones."""
    embedding_model: str = "sentence-transformers/all-MiniLM-L6-v2"
    """The sentence-transformers model that indexes memories. Changing it re-embeds them."""
    consolidate_after: float = Field(default=300, ge=0)
    """Seconds of a person's silence after which their memory is consolidated. 0 is never."""
    device: str | None = Field(default=None, pattern=r"^(cpu|mps|xpu|cuda(:\d+)?)$")
    """Where the encoders run: `cpu`, `cuda`, `cuda:1` or `mps`. Unset, a GPU if there is one."""
    region: Region | None = None
    """The country whose helplines are given when a run names none, such as `US`."""
    resources: dict[Annotated[str, AfterValidator(_country_code)], Resources] = {}
    """Your own `helpline` and `emergency` text, by country or under `default`."""
    tracing: bool = False
    """Whether the `mosaic` command lets LangSmith tracing send conversations away."""
    method: Method = Method()
    """Changes to the profile's values."""

    server: Server = Server()
    """The servers' limits."""
    maps: Maps = Maps()
    """The agents of MAPS."""

    def __init__(self, **values: Any) -> None:
        try:
            super().__init__(**values)
        except ValidationError as error:
            raise SettingsError(_describe(error)) from None
        except tomllib.TOMLDecodeError as error:
            raise SettingsError(f"mosaic.toml is not valid TOML: {error}") from None
        except RecursionError:
            raise SettingsError("mosaic.toml is nested too deeply.") from None
        except UnicodeError:
            raise SettingsError("Save mosaic.toml and .env as UTF-8.") from None
        except (OSError, pydantic_settings.SettingsError) as error:
            raise SettingsError(f"The settings cannot be read: {error}") from None
        _warn_of_misspelt_variables()

    @classmethod
    def settings_customise_sources(
        cls,
        settings_cls: type[BaseSettings],
        init_settings: PydanticBaseSettingsSource,
        env_settings: PydanticBaseSettingsSource,
        dotenv_settings: PydanticBaseSettingsSource,
        file_secret_settings: PydanticBaseSettingsSource,
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        return init_settings, env_settings, dotenv_settings, _Toml(settings_cls)

    @model_validator(mode="after")
    def _require_whole_endpoints(self) -> Self:
        for endpoint in map(self.endpoint, ROLES):
            if endpoint.base_url and not endpoint.model:
                raise ValueError(
                    f"model: name the model that {endpoint.base_url.host} serves, with MOSAIC_MODEL"
                )
        return self

    @model_validator(mode="after")
    def _require_a_whole_store(self) -> Self:
        url = self.database_url.get_secret_value() if self.database_url else None
        if bool(url) != bool(self.chroma_url):
            raise ValueError("database_url and chroma_url: set both, or neither")
        if url and not url.startswith(("postgresql://", "postgres://")):
            raise ValueError("database_url (MOSAIC_DATABASE_URL): it starts with postgresql://")
        return self

    def endpoint(self, role: Role) -> Endpoint:
        own = self.roles.get(role, Endpoint())
        same_server = own.base_url in (None, self.base_url)
        return Endpoint(
            model=own.model or self.model,
            base_url=own.base_url or self.base_url,
            api_key=own.api_key or (self.api_key if same_server else None),
            extra_body=self.extra_body
            if same_server and own.extra_body is None
            else own.extra_body,
        )

    def resolve_method(self, profile: Profile | None = None, **changes: Any) -> Method:
        """The profile's values, under the `method` setting, under `changes`."""
        configured = self.method.model_dump(exclude_unset=True)
        return Method(**PROFILES[profile or self.profile] | configured | changes)

    def scratch(self, home: Path) -> Self:
        """For measuring: the same models, and a store of its own that holds no real person."""
        own = {"home": home, "database_url": None, "chroma_url": None, "consolidate_after": 0}
        examples = self.examples or self.home / "examples"
        return self.model_copy(update=own | {"examples": examples, "seeds": None})

    def with_local_facts(self) -> Self:
        return self.model_copy(update={"method": self.resolve_method(facts="reader")})

    def resolve_maps(self, profile: Profile | None = None) -> Maps:
        """The `maps` setting, with the profile's choices where it makes none."""
        paper = (profile or self.profile) == "paper"
        chosen = {
            "initialisation": self.maps.initialisation or ("random" if paper else "grounded"),
            "generator": self.maps.generator or ("t5" if paper else "chat"),
        }
        return self.maps.model_copy(update=chosen)


def _describe(error: ValidationError) -> str:
    lines = []
    for problem in error.errors():
        path = [str(part) for part in problem["loc"] if part != "[key]"]
        advice = problem["msg"].removeprefix("Value error, ")
        if problem["type"] == "extra_forbidden":
            known = {*Settings.model_fields, *Method.model_fields, *Endpoint.model_fields}
            known |= Maps.model_fields.keys() | Server.model_fields.keys()
            close = difflib.get_close_matches(path[-1].lower(), known - {path[-1]}, n=1)
            advice = "no such setting here" + (f"; did you mean {close[0]}?" if close else "")
        name = f"{'.'.join(path)} (MOSAIC_{'__'.join(path).upper()}): " if path else ""
        lines.append(f"Wrong setting {name}{advice}")
    return "\n".join(lines)


def _warn_of_misspelt_variables() -> None:
    known = [f"MOSAIC_{name.upper()}" for name in Settings.model_fields]
    for variable in (*os.environ, *dotenv_values(".env", encoding="utf-8-sig")):
        name = variable.upper().split("__")[0]
        if name.startswith("MOSAIC_") and name not in known:
            for meant in difflib.get_close_matches(name, known, n=1, cutoff=0.85):
                logging.getLogger("mosaic").warning("%s is ignored. Did you mean %s?", name, meant)
