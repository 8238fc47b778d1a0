"""What the surface of a message shows: its markers, and what kind of thing it asks."""

import re

from mosaic.affect.diary import diary_question
from mosaic.state import Markers
from mosaic.text.sentences import plain
from mosaic.text.words import content_words

_HEDGE = re.compile(
    r"\b(?:maybe|perhaps|kind of|kinda|sort of|sorta|a (?:little|bit|tad)|slightly|somewhat|mildly"
    r"|i guess|i suppose|i think|probably|not sure)\b"
)
_INTENSIFIER = re.compile(
    r"\b(?:so+(?= \w)(?! (?:i|we|he|she|they|it|that|the|my)\b)|very|really|extremely|absolutely"
    r"|completely|totally|utterly|incredibly|unbelievably|deeply|terribly|super|beyond|worst"
    r"|unbearabl[ey]|f+u+c+k\w*|can't (?:stop|breathe|bear|stand))\b"
)
_SHOUT = re.compile(r"\b[A-Z]{4,}\b")
# A request opens a clause. "I didn't know how to say goodbye" and "nobody would help me" are not.
_OPENING = r"(?:^|[.!?,:;\n] *)(?:(?:so|and|but|ok|okay|please|pls|just|like|now) )*"
_ASKS_ADVICE = re.compile(
    r"\b(?:(?:how|what) (?:do|can|should|could|would) (?:i|we|you)\b(?! (?:remember|know|have \w+))"
    r"|should i\b(?! have)|i (?:\w+ly )?(?:need|want) (?:some |your )?(?:advice|help)"
    r"|(?:can|could) you (?:help|suggest|recommend|give|explain)"
    r"|(?:tell me|show me|teach me|(?:do you|anyone) know|any ideas?) (?:how to|what to do))"
    rf"|{_OPENING}(?:how to|help me|what to do|(?:got |do you have )?any (?:advice|tips|ideas"
    r"|suggestions))\b"
)
# "What is my sister's name?" has an answer that they may have told us. "My purpose" has not.
_TOLD_DETAIL = (
    r"(?:\w+'s |\w+ )?(?:name|called|birthday|job|age|address|favou?rite|diagnosis|medication"
    r"|allerg\w+)\b|\w+'s \w+\W*$"
)
_ASKS_MEMORY = re.compile(
    r"(?:^|[.!?] )remember (?:that|the|when|what|how|my)\b.{0,300}\?|"
    r"\b(?:(?:you|u) (?:still )?(?:remember|recall)|do you know (?:my|what my|who my|where i)"
    r"|remind me (?:wh|how|of)\w*|(?:did|have) i (?:ever |already )?(?:tell|told|say|said|mention)"
    r"|what do you know about me|i (?:told you|mentioned|said)\b[^.!]{0,200}\?"
    rf"|(?:what|which)(?:'?s| is| was| were| are) (?:the names? of my\b|my (?:{_TOLD_DETAIL}))"
    r"|(?:who|when|where)(?:'?s| is| was| were| are) my(?: (?!going|headed|heading)[\w']+){1,3}\W*$"
    r"|(?:what|which|who|when|where)\b[^.!?]{0,40}\bi "
    r"(?:said|told you|mentioned|came up with|swore)"
    r"(?: [^.!]{0,200})?(?:\?|$)|where do i (?:live|work))"
)
_QUESTION = re.compile(
    r"[?？]|^(?:(?:who|what|when|where|how)(?! (?:i|we|he|she|they|my|an?)\b)s?"
    r"|which|why|does|is|are|can(?!'))\b"
    r"|^(?:do|did) (?:you|i|we|they|he|she|it)\b"
)
_GREETING = re.compile(
    r"\W{0,9}\b(?:h+e+y+a*|hi+(?:ya)?|h[ae]l+o+|yo+|sup|howdy|now then|alright|g'?day"
    r"|hola|salut|ciao|ol[aá]|(?:good )?(?:morning?|afternoon|evening)|i'?m (?:back|here)|me again"
    r"|hej|hoi|bonjour|namaste|salaam|kia ora|cze[sś][cć])\b"
)
_ASKS_DRAFT = re.compile(
    rf"(?:{_OPENING}|\b(?:you|u|me|to) )(?:draft|re-?(?:write|word|phrase)|word (?:it|this)"
    r"|(?:write|put together|come up with)\b.{0,40}\b(?:message|text|letter|e-?mail|note|apology"
    r"|reply|speech|toast|eulogy|poem|story|song|scene|card|post|script|bio))"
    r"|\bwhat (?:do|should|can|could) i (?:say|text|write|send)"
)
_ASKS_ROLE_PLAY = re.compile(
    r"\brole.?play|\b(?:we|me|us|let'?s|to) (?:rehearse|practi[cs]e (?:\w+ ){0,3}"
    r"(?:talk|conversation|call|interview|telling|saying|asking))\b"
    rf"|(?:{_OPENING}|\b(?:you|u) )pretend (?:to be|you)"
    rf"|{_OPENING}(?:you|u) (?:be|play) (?:my|the)\b"
)


# Each relative under every name that they go by.
_KIN = [
    re.compile(rf"\b(?:{names})s?\b")
    for names in (
        *("m[uoa]m|mother|parent", "dad|father|parent", "sis|sister", "bro|brother", "son|boy"),
        *("daughter|girl", "wife|spouse", "husband|spouse", "aunt|auntie", "uncle", "cousin"),
        *("niece", "nephew", r"gran\w*|nan|nana"),
    )
]


def asks_about_someone_else(question: str, told: str) -> bool:
    """Whether the question names a relative of whom the earlier words say nothing."""
    asked = [relative for relative in _KIN if relative.search(plain(question))]
    return bool(asked) and not any(relative.search(plain(told)) for relative in asked)


def markers(message: str) -> Markers:
    """M of Eq. 2."""
    text = plain(message)
    stressed = [*_INTENSIFIER.findall(text), *_SHOUT.findall(message)]
    return {
        "hedges": list(dict.fromkeys(_HEDGE.findall(text))),
        "intensifiers": list(dict.fromkeys(stressed))[:10],
        "exclamations": text.count("!"),
    }


def asks_for_advice(message: str) -> bool:
    return bool(_ASKS_ADVICE.search(plain(message)))


def asks_for_a_draft(message: str) -> bool:
    return bool(_ASKS_DRAFT.search(plain(message)))


def asks_for_role_play(message: str) -> bool:
    return bool(_ASKS_ROLE_PLAY.search(plain(message)))


def asks_what_we_remember(message: str) -> bool:
    return bool(_ASKS_MEMORY.search(plain(message)) or diary_question(message))


def is_greeting(message: str) -> bool:
    rest = content_words(_GREETING.sub(" ", plain(message)))
    return bool(_GREETING.match(plain(message))) and len(rest) <= 1


def is_question(message: str) -> bool:
    return bool(_QUESTION.search(plain(message)))
