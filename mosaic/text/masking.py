"""Takes passwords and card numbers out of a message, before it is stored or sent to a model."""

import re

MASK = "[masked]"

_CARD = re.compile(r"(?<![\d+.])[2-6](?:[ -]?\d){14,15}(?!\d)")
_SECRET = re.compile(
    r"\b(?P<name>pass(?:word|code|phrase)|pwd?|pin(?: number| code)?|cvv|cvc|security code"
    r"|api key|contraseña|mot de passe|passwort|senha)\b"
    r"(?: (?:for|to|on|at) (?:my |the |our )?[\w'’@.-]+(?: (?!and\b)\w+)??)??"
    r"(?: (?:is|was|es|est|ist|é)(?: now| still| just)?:? |['’]s | ?[:=] ?| to | (?=\S*\d))"
    r"(?P<value>\"[^\"\n]{1,100}\"|“[^”\n]{1,100}”|\S{0,200}[^\s.,;?)])"
    r"(?P<end>[.,;]|$| (?:and|so|btw|lol)\b)?",
    re.IGNORECASE | re.MULTILINE,
)
_UNWORDLIKE = re.compile(r"\d|[a-z][A-Z]|[\"“@#$%&*_+]|!\w")
_SAID_OF_PASSWORDS = re.compile(
    r"\w+(?:ed|ing|ly|ful|less|ous|ble)|wrong|right|(?:in)?correct|(?:in)?valid|weak|strong|long"
    r"|short|bad|good|fine|safe|secure|same|different|gone|lost|stolen|forgotten|old|new|mine|what"
    r"|it|that|this|them|him|her|me|you|anyone|again|now|reset|easy|hard|stupid|secret|private"
)


def masked(text: str) -> str:
    text = _CARD.sub(lambda found: MASK if _passes_luhn(found[0]) else found[0], text)
    return _SECRET.sub(_without_value, text)


def _without_value(found: re.Match[str]) -> str:
    value, start = found["value"], found.start("value") - found.start()
    if found["name"].lower().startswith(("pin", "cv", "security")):
        secret = bool(re.match(r"\W?\d{3}", value))
    else:
        last_word = found["end"] is not None and re.search(r"(?:\bis|[:=]) ?$", found[0][:start])
        plain_word = last_word and not _SAID_OF_PASSWORDS.fullmatch(value.lower().rstrip("!"))
        secret = len(value) > 3 and bool(_UNWORDLIKE.search(value) or plain_word)
    return found[0][:start] + MASK + (found["end"] or "") if secret else found[0]


def _passes_luhn(number: str) -> bool:
    digits = [int(digit) for digit in reversed(number) if digit.isdigit()]
    return (sum(digits[::2]) + sum(sum(divmod(2 * digit, 10)) for digit in digits[1::2])) % 10 == 0
