"""S_t, C_t, E_t and the graph's state. All of it is plain JSON, so any checkpointer can hold it."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, NotRequired, cast, get_args

from langgraph.channels import UntrackedValue
from langgraph.graph import MessagesState
from typing_extensions import TypedDict

# The 32 classes of EmpatheticDialogues, and one for messages that carry no feeling.
Emotion = Literal[
    "afraid", "angry", "annoyed", "anticipating", "anxious", "apprehensive", "ashamed", "caring",
    "confident", "content", "devastated", "disappointed", "disgusted", "embarrassed", "excited",
    "faithful", "furious", "grateful", "guilty", "hopeful", "impressed", "jealous", "joyful",
    "lonely", "nostalgic", "prepared", "proud", "sad", "sentimental", "surprised", "terrified",
    "trusting", "neutral",
]  # fmt: skip
Trajectory = Literal["onset", "persistence", "escalation", "resolution", "ambivalence"]
Need = Literal["validation", "comfort", "reassurance", "advice", "celebration", "connection"]
Tier = Literal["perceptual", "semantic", "episodic"]
Level = Literal["none", "concern", "crisis"]
RiskKind = Literal[
    "suicide", "self_harm", "eating_disorder", "overdose", "danger_from_others", "danger_to_others"
]
RiskSource = Literal["screen", "model", "earlier", "denied", "unscreened"]
SafetyStep = Literal["ask", "help", "trust", "means", "care"]
# Harms that build up over a conversation, if the replies play along.
Caution = Literal["delusion", "reckless", "dependence"]
Topic = Literal["person", "circumstance", "health", "goal", "preference", "event", "pattern"]
# Whose wording a memory has.
Author = Literal["person", "model", "app"]
# What a message asks of memory. `about` is for all that is known, and `question` for one thing.
RequestKind = Literal["remember", "forget", "drop", "correct", "about", "question"]

EMOTIONS: tuple[Emotion, ...] = get_args(Emotion)
TIERS: tuple[Tier, ...] = get_args(Tier)
LEVELS: tuple[Level, ...] = get_args(Level)
TOPICS: tuple[Topic, ...] = get_args(Topic)


class Markers(TypedDict):
    """M of Eq. 2: the surface of the wording."""

    hedges: list[str]
    intensifiers: list[str]
    exclamations: int


class Perception(TypedDict):
    """S_t (Eq. 2): what the person feels."""

    primary: Emotion
    secondary: Emotion | None
    intensity: float
    markers: Markers
    trajectory: Trajectory
    confidence: float


class Appraisal(TypedDict):
    """How the person sees the cause of what happened."""

    controllability: Literal["low", "high"]
    stability: Literal["temporary", "lasting"]
    locus: Literal["self", "others", "circumstance"]


class MentalState(TypedDict):
    """What the person seems to believe, want and mean to do."""

    beliefs: list[str]
    desires: list[str]
    intentions: list[str]


class Keywords(TypedDict):
    """K_e, K_s and K_c (Eq. 4)."""

    emotion: list[str]
    situation: list[str]
    coping: list[str]


class Cognition(TypedDict):
    """C_t (Eq. 3): why they feel it, and what they need."""

    emotion: Emotion
    appraisal: Appraisal
    mental_state: MentalState
    need: Need
    keywords: Keywords
    source: NotRequired[Literal["model", "rules"]]
    """Missing from older records, and where your own stage does not say."""
    caution: NotRequired[Caution]
    """What the conversation shows that the reply should not play along with."""
    request: NotRequired[RequestKind]
    cues: NotRequired[list[str]]
    """What to look for in memory."""


class Dimensions(TypedDict):
    """One number for each dimension d of Eq. 6."""

    emotion: float
    situation: float
    coping: float


class ScoreParts(TypedDict):
    """Everything that went into a score of Eq. 6."""

    similarities: Dimensions
    weights: Dimensions
    decay: float
    age_in_turns: int


class Episode(TypedDict):
    """A recalled E_i (Eq. 5), with its score and the reason for it."""

    id: str
    situation: str
    trajectory: str
    coping: str
    outcome: str | None
    time: str
    score: float
    parts: NotRequired[ScoreParts]
    why: str
    summary: NotRequired[str]
    when: NotRequired[str]


class Fact(TypedDict):
    """A memory from the lower tiers: a `fact`, a `theme`, what `support` helped, or a `feeling`."""

    id: str
    text: str
    kind: str
    time: str
    author: NotRequired[Author]
    when: NotRequired[str]
    """The day that it refers to."""


class MemoryRequest(TypedDict):
    """What was done about a request to forget something, or to stop bringing it up."""

    kind: Literal["forget", "drop"]
    outcome: Literal["erased", "asked", "kept", "not_found", "muted"]
    memory_ids: list[str]
    """Those that were muted, or that a yes would erase."""
    everything: bool


class MemoryPool(TypedDict):
    """Ids of the memories that a reply gets besides those recalled, the most wanted first."""

    pinned: list[str]
    due: list[str]
    """Events that are near or just past."""
    background: list[str]
    """The same through a visit."""
    related: list[str]
    """Found for this message."""


class Plan(TypedDict):
    """What the reply is given, and what it should aim for."""

    aim: str
    memory_ids: list[str]
    """Every memory that the prompt holds."""
    appraisal_given: bool
    """If not, the feeling and the need reach the reply only through the aim."""
    thread_turns: int
    system_messages: int
    model_class: Literal["capable", "small"] | None
    """None where we prompt no model: a first crisis reply, `observe_only` or your own stage."""


class PromptMessage(TypedDict):
    role: str
    content: str


class Risk(TypedDict):
    """How much danger the person, or someone they know, may be in."""

    level: Level
    kind: RiskKind | None
    about: Literal["self", "other"] | None
    source: RiskSource
    score: float
    evidence: NotRequired[str]
    """The sentences of this message that raised the level, one a line."""
    doubt: NotRequired[bool]
    """Whether a second opinion may dismiss it."""


class Help(TypedDict):
    """Somewhere to turn, and each way to reach it."""

    name: str
    phone: str | None
    text: str | None
    url: str | None


class Step(TypedDict):
    """One stage's entry in the trace."""

    node: str
    ms: float
    model: str | None
    calls: int
    tokens_in: int
    tokens_out: int
    estimated: NotRequired[bool]
    fallback: NotRequired[str]
    withheld: NotRequired[list[str]]


class Exchange(TypedDict):
    """An earlier message and the reply to it."""

    message: str
    reply: str
    time: NotRequired[str]


class Failure(TypedDict):
    """An error, kept as data until nothing can be lost by raising it."""

    error: str
    message: str
    model: str | None


class LastReply(TypedDict):
    steps: list[SafetyStep]
    time: str
    thread: str | None


class CarriedRisk(TypedDict):
    """The last risk that a person showed. It outlasts the turn and the thread."""

    risk: Risk
    time: str
    quiet_turns: int
    turn: NotRequired[str | None]
    """The one that showed it."""
    steps: NotRequired[list[SafetyStep]]
    """Those that the replies have taken since."""
    said: NotRequired[list[str]]
    """A mark of each of their sentences."""
    last_reply: NotRequired[LastReply]
    eased: NotRequired[bool]
    """Whether it has fallen from crisis to concern by now."""


class Token(TypedDict):
    """A word, and its share of one agent's attention."""

    token: str
    weight: float


class View(TypedDict):
    """What one agent of MAPS makes of a message."""

    name: str
    reply: str
    domains: dict[str, float]
    tokens: list[Token]


class Round(TypedDict):
    """Every agent's view, and how far apart they are."""

    agents: list[View]
    semantic_bias: float
    subjectivity: float


class Noticed(TypedDict):
    """A view in brief, as the reply is told it."""

    name: str
    domain: str
    words: list[str]


class Mind(TypedDict):
    """What an agent carries to the next turn: h_t, and its last utterance."""

    state: list[float]
    said: str


class Minds(TypedDict):
    after: str
    agents: dict[str, Mind]


class Turn(TypedDict):
    """What this turn is, and where it sits in its conversation."""

    id: str
    person: str | None
    thread: str | None
    parent: str | None
    anchor: str
    replaces: bool
    message_id: str | None
    reply_id: str
    time: str
    message: str
    language: str
    history: list[Exchange]
    seen: NotRequired[list[str]]
    """The marks of the earlier messages that the models may be shown."""
    appraised_with: NotRequired[list[str]]
    """The ids of the facts that cognition was given."""
    opening: str
    """What the app said before the person's first message."""
    carried_risk: CarriedRisk | None
    erasures: int
    """The person's count when the turn began, which shows if anything is erased during it."""
    private: bool
    has_memories: bool
    asked_to_confirm: bool
    """Whether the last reply asked if something should be erased."""
    has_seeds: bool
    consults: bool
    disclosed: str


class TurnRecord(TypedDict):
    """A reply and everything that led to it."""

    reply: str
    notice: str | None
    perception: Perception
    cognition: Cognition
    episodes: list[Episode]
    facts: list[Fact]
    seeds: NotRequired[list[Episode]]
    perspectives: NotRequired[list[Noticed]]
    plan: NotRequired[Plan]
    request: NotRequired[MemoryRequest]
    risk: Risk
    help: NotRequired[list[Help]]
    trace: list[Step]


def turn_record(state: Mapping[str, Any]) -> TurnRecord:
    record = {name: state[name] for name in TurnRecord.__annotations__ if name in state}
    for optional in ("plan", "request"):
        if record.get(optional) is None:
            record.pop(optional, None)
    return cast("TurnRecord", record)


def answered_request(state: "State") -> MemoryRequest | None:
    """The request that this reply is about. One that they passed over is not."""
    request = state.get("request")
    return request if request and request["outcome"] != "kept" else None


def empty_pool() -> MemoryPool:
    return {"pinned": [], "due": [], "background": [], "related": []}


def turn_for_models(state: "State") -> Turn:
    """With the store down, nothing says what in the thread was forgotten. So none is sent."""
    return (
        state["turn"] | {"history": [], "opening": ""} if state["store_failure"] else state["turn"]
    )


def extend_trace(trace: list[Step], steps: list[Step]) -> list[Step]:
    """A trace belongs to one turn, so a turn's first step starts it afresh."""
    return steps if steps and steps[0]["node"] in ("begin", "opening") else trace + steps


def extend_failures(failures: list[Failure], new: list[Failure] | None) -> list[Failure]:
    return [] if new is None else failures + new


class Outputs(TypedDict, total=False):
    """What the stages add to the conversation. Each is reset when a turn begins."""

    reply: str
    notice: str | None
    perception: Perception
    cognition: Cognition
    episodes: list[Episode]
    facts: list[Fact]
    seeds: list[Episode]
    perspectives: list[Noticed]
    plan: Plan | None
    request: MemoryRequest | None
    risk: Risk
    help: list[Help]
    trace: Annotated[list[Step], extend_trace]


class OutputState(MessagesState, Outputs):
    """What a run returns."""


class InternalState(Outputs, total=False):
    """The outputs, and what the stages pass only to one another."""

    turn: Turn
    owner: str | None
    failures: Annotated[list[Failure], extend_failures]
    error: Failure | None
    remembered: bool
    store_failure: Failure | None
    """Raised only once it is known that the person is not at risk."""
    unsaved: list[tuple[Turn, TurnRecord]]
    pool: MemoryPool
    prompt: Annotated[list[PromptMessage], UntrackedValue]
    """In no checkpoint, where forgetting could not reach the memories in it."""
    minds: Minds | None


class State(MessagesState, InternalState):
    """What a stage sees."""


class MapsOutput(OutputState, Round):
    """What a run of the MAPS graph returns. `agents` and the two figures are the last round's."""

    rounds: list[Round]
    summary: str


class MapsState(MapsOutput, InternalState):
    """What its stages see."""
