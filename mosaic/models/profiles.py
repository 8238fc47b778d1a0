"""What a chat model can do, as data. Stages read this, and never ask where a model runs."""

from dataclasses import dataclass, field
from typing import Any

from mosaic.models.dialect import Dialect
from mosaic.settings import ModelClass, Settings

# Ollama's default. It cuts a longer prompt in silence, and does not say how long one may be.
ASSUMED_CONTEXT = 4096
_MOST_OUTPUT, _MOST_WITH_THINKING = 4096, 16_384


@dataclass(frozen=True)
class SizeClass:
    """How much a model can be given, and trusted with."""

    name: ModelClass
    appraises: bool
    """Whether its appraisal is worth a call."""
    judges_risk: bool
    """If not, it is asked only about a message that the screen cannot read."""
    writes_facts: bool
    history_tokens: int
    memory_tokens: int
    """Of dated memories for it to choose from, besides those recalled for it."""
    needs_rails: bool
    """Whether it gets the aims, grammars and filters of `prompts.small`."""
    reply_tokens: int | None = None
    analysis_tokens: int | None = None
    """Where the embedded engine stops it, if before the profile's limit."""


CAPABLE = SizeClass(
    "capable",
    appraises=True,
    judges_risk=True,
    writes_facts=True,
    history_tokens=16_000,
    memory_tokens=3000,
    needs_rails=False,
)
SMALL = SizeClass(
    "small",
    appraises=False,
    judges_risk=False,
    writes_facts=False,
    history_tokens=450,
    memory_tokens=0,
    needs_rails=True,
    reply_tokens=110,
    analysis_tokens=400,
)


@dataclass(frozen=True)
class ModelProfile:
    size: SizeClass = CAPABLE
    known_context: int | None = None
    thinks: bool = False
    """Whether it reasons before it answers, which counts against its output limit."""
    json_schema: bool = False
    """Whether a request can hold it to one."""
    grammars: bool = False
    """Whether it takes llama.cpp's grammars and cache slots."""
    dialect: Dialect = field(default_factory=Dialect, compare=False)

    @property
    def context_tokens(self) -> int:
        return self.known_context or ASSUMED_CONTEXT

    @property
    def output_tokens(self) -> int:
        return min(self.context_tokens // 4, _MOST_WITH_THINKING if self.thinks else _MOST_OUTPUT)

    @property
    def prompt_tokens(self) -> int:
        return self.context_tokens - self.output_tokens

    def room_to_think(self, prompt_tokens: int) -> int:
        left = min(self.context_tokens - prompt_tokens, _MOST_WITH_THINKING)
        return max(left, self.output_tokens)


def size_class(settings: Settings, default: SizeClass = CAPABLE) -> SizeClass:
    return {"capable": CAPABLE, "small": SMALL, None: default}[settings.model_class]


def profile_of(chat: Any, settings: Settings) -> ModelProfile:
    """For a LangChain model that we did not build."""
    known = getattr(chat, "profile", None) or {}
    # Ollama's and llama.cpp's clients choose the context themselves.
    chosen = getattr(chat, "num_ctx", None) or getattr(chat, "n_ctx", None)
    context = settings.context_tokens or chosen or known.get("max_input_tokens")
    thinks = bool(known.get("reasoning_output"))
    # The providers that LangChain has profiles for keep a model's thoughts apart from its text.
    hosted = known and not getattr(chat, "openai_api_base", None)
    dialect = Dialect(thoughts="marked" if hosted else "unknown")
    return ModelProfile(size_class(settings), context, thinks, dialect=dialect)
