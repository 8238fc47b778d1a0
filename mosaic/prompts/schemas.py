"""The forms that the chat model fills in. A label in another letter case is still that label."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, Field, WithJsonSchema

from mosaic.state import EMOTIONS, Caution, Emotion, Level, Need, RequestKind, RiskKind, Trajectory


def _lower(value: Any) -> Any:
    return value.strip().lower() if isinstance(value, str) else value


def _limit(characters: int) -> WithJsonSchema:
    """It steers a server that takes a schema. A longer answer is still an answer."""
    return WithJsonSchema({"type": "string", "maxLength": characters})


# A small model reaches for these. Held to the labels alone, its "grief" would end as "grateful".
_SYNONYMS = {
    "grief": "devastated",
    "grieving": "devastated",
    "frustrated": "annoyed",
    "happy": "joyful",
    "scared": "afraid",
    "worried": "anxious",
}
_Label = BeforeValidator(_lower)
_Optional = BeforeValidator(lambda label: None if _lower(label) in ("", "none") else _lower(label))
EmotionLabel = Annotated[
    Emotion,
    BeforeValidator(lambda word: _SYNONYMS.get(str(_lower(word)), _lower(word))),
    WithJsonSchema({"enum": [*EMOTIONS, *_SYNONYMS]}),
]
Phrase = Annotated[str, _limit(60)]
Sentence = Annotated[str, _limit(160)]
Reasoning = Annotated[str, _limit(320)]


class Feeling(BaseModel):
    reasoning: Sentence = ""
    primary: EmotionLabel
    secondary: EmotionLabel | None
    intensity: int | float = Field(ge=0, le=5)
    trajectory: Annotated[Trajectory, _Label]


class Understanding(BaseModel):
    emotion: EmotionLabel
    cause: Annotated[Literal["self", "others", "circumstance"], _Label]
    control: Annotated[Literal["low", "high"], _Label]
    span: Annotated[Literal["temporary", "lasting"], _Label]
    believes: Phrase
    wants: Phrase
    intends: Phrase
    need: Annotated[Need, _Label]
    risk: Annotated[Level | Literal["denied"] | None, _Label] = None
    danger: Annotated[RiskKind | None, _Optional] = None
    whose: Annotated[Literal["self", "other"] | None, _Optional] = None
    evidence: Annotated[str | None, _limit(160)] = None
    caution: Annotated[Caution | None, _Optional] = None
    request: Annotated[RequestKind | None, _Optional] = None
    cues: list[Phrase] = Field(default=[], json_schema_extra={"maxItems": 3})


class _Reasoned(BaseModel):
    reasoning: Reasoning


class ReasonedUnderstanding(Understanding, _Reasoned):
    emotion_keywords: list[Phrase] = Field(json_schema_extra={"maxItems": 4})
    situation_keywords: list[Phrase] = Field(json_schema_extra={"maxItems": 5})
    coping_keywords: list[Phrase] = Field(json_schema_extra={"maxItems": 4})


class Retelling(BaseModel):
    summary: Sentence
    why: Sentence


class Retellings(BaseModel):
    episodes: list[Retelling] = Field(json_schema_extra={"maxItems": 3})
