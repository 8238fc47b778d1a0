"""Questions about what they have coming up, which name no subject for a search to find."""

import re

from mosaic.text.days import without_days
from mosaic.text.sentences import plain

_CLAUSE_END = re.compile(r"(?<=[.!?,;:\n…])|\s[-–—]\s")
_RESPELT = {
    re.compile(rf"\b(?:{typed})\b"): meant
    for meant, typed in {
        "what is": "w(?:h?at|h?ot|ut)s",
        "what have": "whatve",
        "what": "wat|wh?ot|wut|wht",
        "anything": "anythin|anyting|owt",
        "coming": "comin|comming",
        "going": "goin",
        "doing": "doin",
        "have": "hav|av",
        "you": "u|ya",
        "next": "nxt",
        "week": "wk|weeks(?= look)",
        "weekend": "wke?nd|week end",
        "calendar": "calender",
        "have i": "have we",
    }.items()
}
_PADDING = re.compile(
    r"\b(?:(?:can|could|would|will) you|do you (?=know|remember|recall)|(?:told|tell) you|ok(?:ay)?"
    r"|so|and|but|oh|um+|erm*|hm+|hey|hi(?:ya)?|hello|yo|right|well|anyway|sorry|wait|please|pl[sz]"
    r"|kindly|just|quick(?:ly)?|again|now|then|actually|exactly|lol|haha|mate|thanks|btw|mosaic)\b"
)
# A question opens its clause, unless its word order shows it: "so tired what have i got on".
_ASKING = re.compile(
    r"(?:^(?:what(?! i\b(?! got)| a\b)|whens?|hows?|which|any|anything|is (?:there|my)|got any\w*"
    r"|(?:do|did|have|am) i|tell me|show|list|check|give me|(?:run|go|talk|walk) (?:me )?through"
    r"|(?:know|remember|recall) (?:what|if)|upcoming|i (?:forget|forgot|cant remember) (?:what|if))"
    r"|\bwhat (?:else )?(?:have|do|am) i|\bremind me)\b.*"
)
_THE_DIARY = re.compile(
    r"\b(?:coming up|upcoming|lined up|scheduled|booked|horizon|appointments?|appts?|deadlines"
    r"|(?:my|in the|on the) (?:diary|calendar|schedule|agenda)|my plans"
    r"|(?:i|ive) (?:got|have)(?: \w+)? (?:on|planned))\b"
)
# These need a time as well: "what am I doing?" and "what's ahead of me?" are other questions.
_WITH_A_TIME = re.compile(
    r"\b(?:on|got|have|doing|happening|planned|plans?|ahead|store|busy|free|due|look\w*|events"
    r"|forgetting|remember|know|supposed|meant|rundown|anything)\b"
)
# The same words ask how they are, what they must do, or what has been.
_OF_HOW_THINGS_ARE = re.compile(
    r"^how(?!.*\blook)|\bi look\b|\bto me\b|^am i doing(?! \w+thing| much)|^do i have to"
    r"|\b(?:did i have|was i doing)\b(?!.*\b(?:next|coming|tomorrow))"
)
# "Any plans for the weekend?" and "how's the week looking?" may be asked of us.
_MAY_BE_OURS = re.compile(r"^(?:(?:got )?any plans|hows?)\b")
_THEIRS = re.compile(r"\b(?:i|im|ive|me|my)\b")
# Any other word is a subject, as in "any good films coming up?", and that is for the search.
_NO_SUBJECT = frozenset(
    """
    what when whens how hows which any anything something else much other there that it the a all
    i im ive me my is are am was be do does did have had has got if or on in at for of to
    about over up out through next rest like later still really need thing things stuff
    big important major special remind tell told show list check give run go talk walk know
    remember recall forget forgot forgetting forgotten cant say said mention mentioned coming
    upcoming lined scheduled booked horizon appointment appointments appt appts deadlines dates
    events commitments diary calendar schedule agenda plan plans planned going doing happening
    ahead store busy free due look looks looking supposed meant rundown
    """.split()  # noqa: SIM905
)


def diary_question(message: str) -> str | None:
    """The words that ask what they have coming up, if any do."""
    return next(filter(None, map(_asked_in, _clauses(message))), None)


def asks_only_for_the_diary(message: str) -> bool:
    """Whether it tells nothing besides, so that its "next week" is the date of nothing."""
    clauses = filter(None, _clauses(message))
    only_asks = all(_ASKING.match(clause) and _has_no_subject(clause) for clause in clauses)
    return only_asks and bool(diary_question(message))


def _clauses(message: str) -> list[str]:
    text = plain(message).replace("'", "")
    for typed, meant in _RESPELT.items():
        text = typed.sub(meant, text)
    clauses = _CLAUSE_END.split(_PADDING.sub(" ", text))
    return [" ".join(re.findall(r"\w+", clause)) for clause in clauses]


def _has_no_subject(clause: str) -> bool:
    return _NO_SUBJECT.issuperset(without_days(clause).split())


def _asked_in(clause: str) -> str | None:
    if not (asking := _ASKING.search(clause)):
        return None
    asked, rest = asking[0], without_days(asking[0])
    if _OF_HOW_THINGS_ARE.search(asked) or not _has_no_subject(asked):
        return None
    theirs = _THEIRS.search(asked) or not _MAY_BE_OURS.match(asked)
    timed = rest != asked and theirs and _WITH_A_TIME.search(rest)
    return asked if timed or _THE_DIARY.search(rest) else None
