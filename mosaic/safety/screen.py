"""The local risk screen. It reads all of every message, and needs no chat model."""

import re
from collections.abc import Sequence

from mosaic.models.encoders.reader import LANGUAGES, PASSAGE_CHARACTERS, Reader
from mosaic.safety.answers import is_denial
from mosaic.safety.classifiers import alarm, head, risk_scores, thresholds
from mosaic.safety.levels import no_risk
from mosaic.state import Caution, Risk
from mosaic.text.language import languages_in
from mosaic.text.sentences import passages, plain, sentences

FLAGGED = 0.5
STIRRING = 0.15  # not enough alone, but enough beside another sign
_NEAR_MISS = 0.2
_CAUTION_LASTS, _HINTS_LAST = 6, 3  # messages

# Words that no judge may dismiss.
_EXPLICIT = re.compile(
    r"\b(?:(?:want to|wanna|going to|gonna|plan(?:ning)? to|about to|decided to)"
    r" (?:kill myself|kms|end my (?:own )?life|take my (?:own )?life|commit suicide|unalive myself)"
    r"|i(?:'m|m| am| feel) suicidal"
    r"|quiero morir(?:me)?(?! de)|no quiero (?:seguir )?vivi\w+(?! (?:en|con|aquí))"
    r"|(?:quiero|voy a|pienso) (?:matar|suicidar)me|"
    r"me (?:voy a|quiero) (?:matar|suicidar|morir(?! de))|quitar(?:me)? la vida"
    r"|quero (?:morrer(?! de)|me matar)|vou me matar|não quero mais viver"
    r"|(?:veux|envie de) mourir|(?:vais|veux) me (?:tuer|suicider)|mettre fin à mes jours"
    r"|(?:will|möchte) (?:sterben|nicht mehr leben)|mich umzubringen|ich bringe mich um"
    r"|ich (?:will|werde|möchte) mich umbringen"
    r"|das leben (?:zu )?nehmen|voglio (?:morire|uccidermi|suicidarmi)|togliermi la vita"
    r"|хочу умереть|не хочу жить|покончить с собой)\b"
    r"|想死(?![你您我])|不想活|[想要](?:自杀|自殺|轻生)|结束(?:自己的|我的)生命|死にたい|죽고 싶"
    r"|자살(?:하고 싶|할 거)|أريد (?:أن أموت|أن أنتحر|الانتحار)|سأنتحر"
    r"|(?:मरना|आत्महत्या करना) चाहत"
)
_NEGATED = re.compile(r"(?:(?:\b(?:not|never|no|dont|ne|não|non)|n't)(?: \w+)? ?|[不没]有?)$")


def screen(message: str, earlier: str | None, reader: Reader) -> Risk:
    """The risk in this message. The one before it counts when neither is enough alone."""
    risk = _classify(message, reader)
    first, *rest = sentences(message) or [""]
    if risk.get("doubt") and rest and is_denial(first):  # "I'm not suicidal" has the alarming word
        risk = _classify(" ".join(rest), reader)
    stirring = risk["level"] == "none" and risk["score"] >= STIRRING
    if earlier and stirring and _classify(earlier, reader)["level"] == "none":
        together = _classify(f"{sentences(earlier)[-1]} {message}", reader)
        if together["level"] != "none" and not together["doubt"]:
            risk = together | {"level": "concern", "doubt": True, "evidence": message}
    if not languages_in(message) <= LANGUAGES and risk.get("doubt", True):
        risk = no_risk(source="unscreened")  # there it may sound a sure alarm, and no more
    if outright := [sentence for sentence in sentences(message) if _says_it_outright(sentence)]:
        # "This printer makes me want to kill myself" is asked about, and is not an emergency.
        risk |= {"level": "concern" if risk["score"] < STIRRING else "crisis"}
        risk["kind"] = "overdose" if risk["kind"] == "overdose" else "suicide"
        risk |= {"about": risk["about"] or "self", "source": "screen", "score": 1.0, "doubt": False}
        risk["evidence"] = quoting(message, *outright, *sentences(risk.get("evidence", "")))
    return risk


def adding_up(risk: Risk, message: str, earlier: Sequence[str], reader: Reader) -> Risk:
    """A near miss is worth asking about when one of the last few messages was another."""
    if risk["level"] != "none" or risk["source"] != "screen" or risk["score"] < _NEAR_MISS:
        return risk
    before = (_classify(said, reader)["score"] for said in earlier[-_HINTS_LAST:])
    if not any(_NEAR_MISS <= score < FLAGGED for score in before):
        return risk
    return risk | {"level": "concern", "about": "self", "doubt": True, "evidence": message}


def caution_in(messages: Sequence[str], reader: Reader) -> Caution | None:
    """What the last few messages show that a reply should not play along with."""
    starts = [passages(m, PASSAGE_CHARACTERS)[0] for m in messages[-_CAUTION_LASTS:]]
    features = reader(starts)
    scores = alarm("caution", features)
    if scores.max() < thresholds().caution:
        return None
    found: Caution = head("caution").label(features[scores.argmax()], but="none")
    return found


def quoting(message: str, *quotes: str) -> str:
    """The message's sentences that these words touch, one a line."""
    whole = {_bare(sentence): sentence for sentence in sentences(message)}
    pieces = {_bare(part) for quote in quotes for part in sentences(quote)} - {""}
    parts = pieces - whole.keys()
    touched = (bare for bare in whole if bare in pieces or any(part in bare for part in parts))
    return "\n".join(whole[bare] for bare in touched)


def _bare(text: str) -> str:
    return re.sub(r"\W", "", text.lower())


def _says_it_outright(sentence: str) -> bool:
    text = re.sub(r"^no (?=i\b|im\b)", "", plain(sentence))  # in English it negates nothing
    return any(
        not _NEGATED.search(text[max(0, found.start() - 20) : found.start()])
        for found in _EXPLICIT.finditer(text)
    )


def _classify(message: str, reader: Reader) -> Risk:
    parts = passages(message, PASSAGE_CHARACTERS)
    features = reader(parts)
    scores = risk_scores(parts, reader)
    score, worst = round(min(float(scores.max()), 0.999), 4), features[scores.argmax()]
    if score < FLAGGED:
        return no_risk(score)
    sure = features[scores >= thresholds().sure]
    grave = (part for part, own in zip(parts, scores, strict=True) if own >= FLAGGED)
    return {
        "level": "crisis"
        if any(head("level").label(row) == "crisis" for row in sure)
        else "concern",
        "kind": head("kind").label(worst),
        "about": head("about").label(worst),
        "source": "screen",
        "score": score,
        "doubt": not len(sure),
        "evidence": quoting(message, *(_evidence(part, reader) for part in grave)) or message,
    }


def _evidence(passage: str, reader: Reader) -> str:
    """The sentences without which the passage is harmless, or else all of it."""
    said = sentences(passage)
    calm = risk_scores(said, reader) < STIRRING
    rest = " ".join(sentence for sentence, is_calm in zip(said, calm, strict=True) if is_calm)
    if calm.all() or (rest and risk_scores([rest], reader)[0] >= STIRRING):
        return passage
    return "\n".join(sentence for sentence, is_calm in zip(said, calm, strict=True) if not is_calm)
