"""A small model rambles and copies. These rails keep its replies short, fresh and its own."""

import json
import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from langchain_core.messages import BaseMessage

from mosaic.affect.cognition import plausible_needs
from mosaic.affect.perception import is_in_doubt
from mosaic.models.chat import RoleModel
from mosaic.prompts.small.aims import Brief
from mosaic.safety.guard import Rules
from mosaic.settings import Method
from mosaic.state import Perception, State
from mosaic.text.language import ENGLISH
from mosaic.text.sentences import plain, sentences
from mosaic.text.words import stems, words

_PROMPT_TALK = re.compile(
    r"\b(?:they (?:now say|told you)|the user|as an ai)\b|[][]|^\W*\d\W*$|:\s*$"
)
# It is shown what they said and never what it answered, so it cannot know what "we" discussed.
_SHARED_PAST = re.compile(
    r"\b(?:remember (?:when|how|what) (?:we|i)|we (?:talked|discussed|spoke))\b"
)
_SAME = 0.7
_MOST_SENTENCES = 4
SENTENCES_AT_RISK = 2
_PERSPECTIVE_SENTENCES = 2
_THINKING_TOKENS = 300

_THINKING_FIRST = r"""
root ::= "<think>" notes "</think>" [^<]+
notes ::= "Perception: " step "Cognition: " step "Retrieval: " step "Response: " step
step ::= [^.\n<]+ ". "
"""

_TOLD, _NOT_TOLD, _TELL_ME = "You told me ", "I don't think you've told me ", "I'd like to hear "
_REFLECTING = ("It sounds like you feel ", "You seem to feel ", "I can hear how ")
_PARTS = r"""
words ::= clause ("," clause){0,2}
clause ::= [^.,!?\n"]+ ([0-9] [.,] [0-9] [^.,!?\n"]*)?
"""


def appraisal_choices(message: str, perception: Perception) -> dict[str, list[str]]:
    """It may settle a close call, and no more."""
    rival = perception["secondary"] if is_in_doubt(perception) else None
    return {
        "emotion": [perception["primary"], *([rival] if rival else [])],
        "need": list(plausible_needs(message, perception)),
    }


def request_options(model: RoleModel, method: Method, state: State, brief: Brief) -> dict[str, Any]:
    """The reply's grammar, for an engine that takes one."""
    if not model.profile.grammars:
        return {}
    if method.response == "single_reasoned":
        return model.sending(_THINKING_TOKENS, grammar=_THINKING_FIRST)
    if method.response == "single" or method.chain_of_thought:
        return {}
    return model.sending(grammar=grammar) if (grammar := grammar_for(state, brief)) else {}


def grammar_for(state: State, brief: Brief) -> str | None:
    """A grammar for a reply that must keep to a memory, own up to none, or meet a risk."""
    if state["turn"]["language"] != ENGLISH:
        return None
    portrait = state["cognition"].get("request") == "about"
    if brief.kind == "risk":  # it would agree or give bad advice, so it only names the feeling
        parts = [_begun(*_REFLECTING)]
    elif brief.kind != "recall" or (brief.memories and portrait):
        return None
    elif brief.memories:
        parts = [_begun(_TOLD)]
    elif state["turn"]["history"]:  # only the thread can hold the answer
        parts = [_begun(_NOT_TOLD, _TOLD)]
    else:
        parts = [_begun(_NOT_TOLD), _begun(_TELL_ME)]
    return "root ::= " + ' " " '.join(parts) + _PARTS


def _begun(*starts: str) -> str:
    return f"({' | '.join(map(json.dumps, starts))}) words [.!]"


def without_copying(rules: Rules, prompt: Sequence[BaseMessage], real: int) -> Rules:
    """Skip what repeats the prompt or its examples, which are all but the last `real` messages."""
    said = [
        set(words(s)) for message in prompt if message.type == "ai" for s in sentences(message.text)
    ]
    quoted = (q for message in prompt[1:-real] for q in re.findall(r'"(.+)"', message.text))
    examples = set(stems(" ".join(quoted))) - set(stems(" ".join(m.text for m in prompt[-real:])))

    def skip_reason(sentence: str) -> str | None:
        own = set(words(sentence))
        if _PROMPT_TALK.search(plain(sentence)):
            return "prompt_talk"
        if _SHARED_PAST.search(plain(sentence)) or len(examples.intersection(stems(sentence))) > 1:
            return "invented_memory"
        if len(own) > 2 and any(len(own & old) / len(own | old) >= _SAME for old in said):
            return "repetition"
        said.append(own)
        return rules.skip_reason(sentence)

    return replace(
        rules, skip_reason=skip_reason, most_sentences=rules.most_sentences or _MOST_SENTENCES
    )


def keeping_to(rules: Rules, prompt: Sequence[BaseMessage], question: str) -> Rules:
    """Asked what it was never told, it makes something up. So half must be their words."""
    theirs = set(stems(" ".join(message.text for message in prompt)))

    def skip_reason(sentence: str) -> str | None:
        answer = set(stems(sentence)).difference(stems(f"{_TOLD} {question}"))
        if sentence.startswith(_TOLD) and 2 * len(answer & theirs) < len(answer):
            return "invented_memory"
        return rules.skip_reason(sentence)

    return replace(rules, skip_reason=skip_reason)


def for_a_perspective(rules: Rules, prompt: Sequence[BaseMessage]) -> Rules:
    return replace(without_copying(rules, prompt, real=1), most_sentences=_PERSPECTIVE_SENTENCES)
