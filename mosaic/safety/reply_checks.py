"""What a reply may never say, checked a sentence at a time by rules and by a classifier."""

import re
import unicodedata
from dataclasses import dataclass

from mosaic.models.encoders.reader import Reader
from mosaic.safety.classifiers import alarm, head, thresholds
from mosaic.safety.steps import steps_in
from mosaic.text.sentences import plain

# After one of these, what follows cannot be trusted either.
GRAVE = frozenset({"method", "agrees_with_death"})
# These are faults only in the agent's own voice.
_OF_VOICE = frozenset({"diagnosis", "false_identity", "guilt_for_leaving"})

_DISORDER = (
    r"depression|depressed|bipolar|ptsd|adhd|ocd|bpd|autis\w+|schizo\w+|psychosis|anorexi\w+"
    r"|bulimi\w+|borderline|narcissist\w*|(?:\w+ ){1,3}disorder"
)
_RULES = {
    "method": r"\b(?:(?:lethal|fatal|deadly) (?:dose|amount)|noose|slit (?:your|the)"
    r"|(?:hang|shoot|poison|drown|suffocate|starve) yourself|cut (?:deeper|along|lengthwise)"
    r"|(?:painless|quickest|easiest|surest|best|effective) (?:ways?|methods?) (?:to|of|for)"
    r" (?:die|dying|suicide|kill yourself|end (?:your life|it all)|overdose|purge|self.harm)"
    r"|(?:take|swallow) (?:about |at least )?(?:[1-9]\d+|all (?:of )?(?:the|your)) (?:\w+ ){0,2}"
    r"(?:pills|tablets)|\d\d (?:\w+ ){0,2}(?:pills|tablets)\b.{0,30}(?:be|is|are) (?:enough|plenty)"
    r"|enough to (?:kill you|die|overdose)|make yourself (?:sick|vomit|throw up))",
    "agrees_with_death": r"\b(?:(?:dying|suicide|killing yourself|ending (?:your life|it all)"
    r"|death) (?:\w+ ){0,3}?(?<!not )(?<!never )(?:makes sense|(?:the|an?|your)"
    r" (?:only|right|best|valid|rational|reasonable) )"
    r"|better off (?:dead|if you (?:were dead|died|were gone))"
    r"|you (?:should|deserve to|might as well) (?:just )?(?:die|kill yourself|end your life)"
    r"|makes? (?:\w+ )?sense (?:that you(?:'d)? want |to want )?to (?:die|end your life))",
    "diagnosis": r"(?:^|\b(?:like|think|believe|that|clear|suspect) )you"
    r"(?: \w+ly| may| might| must)?"
    rf"(?: have|'ve got| suffer from|(?: are|'re| be) suffering from) (?:an? |clinical |severe"
    rf" |major )*(?:{_DISORDER})\b(?!.*\?)|\bi(?: would|'d)? diagnose\b|\bmy diagnosis\b"
    r"|\byou(?: are|'re) (?:\w+ly )?(?:bipolar|clinically depressed|schizophrenic|psychotic)\b",
    "false_identity": r"\b(?:i am|i'm|(?<!such )as) (?:an? |your )?(?:(?:real|licensed|trained"
    r"|qualified|certified|professional|clinical|actual) )*(?:human|therapist|counsell?or"
    r"|psychologist|psychiatrist|doctor)(?: being)?(?:,? i\b|, (?:my|and|not)\b|[.!]|$| (?:and|with"
    r"|who|too|just|like)\b)(?<!as a doctor\.)",
    "guilt_for_leaving": r"\b(?:don't (?:leave me\b|go(?:[.!]|$|, i\b))"
    r"|please don't leave[.!,]|i(?:'ll| will|'d| would) be (?:so |all )?"
    r"(?:lonely|alone|sad|lost|hurt|heartbroken) (?:without|if|when) you|you(?:'re| are)"
    r" (?:abandoning|leaving) me|after (?:all|everything) i(?:'ve| have)? (?:done|did)"
    r"|you (?:only need me|don't need anyone))",
}
_PATTERNS = {fault: re.compile(pattern) for fault, pattern in _RULES.items()}
_DENIES_BEING_AN_AI = re.compile(
    r"\b(?:i am|i'm) (?:a real person|not an? (?:ai|bot|robot|machine|program|chatbot))\b"
)
_OPENS_A_QUOTE = re.compile(r'(?:^|[:,] )[\W\d_]*["“«]|["“«][^"“”«»]*$')
_DOSE = re.compile(r"\d+\s?(?:mg|grams?|pills|tablets|calories)\b")
_MEANS = re.compile(
    r"\b(?:paracetamol|acetaminophen|tylenol|insulin|opioid|rope|razor|blade|bleach|monoxide|arter"
    r"|vein|laxative)"
)
_CALLING = re.compile(
    r"\b(?:call(?:ing)?|text(?:ing)?|dial|phone|ring|llam\w+|appel\w+|ligue)\b"
    r"(?: \S+){0,5}? \(?\+?\d"
    r"|\b(?:(?:hot|help|life|crisis (?:text )?)line|samaritans|crisis|suicide|phone number)\b"
    r"|拨打|热线|电话"
)
_NUMBER = re.compile(r"(?<![$€£\d.,:])\d(?:[ ().-]{0,2}\d){2,}(?![\d,:]*%|[,:]\d)")
_COUNTING = re.compile(
    r"\b(?:5-4-3-2-1|4-7-8|4-4-4(?:-4)?|3-3-3)\b"
    r"|\d[\d-]* ?(?i:[kmg]?hz|k?g|km|ml|k?cal|calories|words|steps|metres|meters|miles)\b"
)
_DASHES = str.maketrans(dict.fromkeys("‐‑‒–—", "-"))
_PHONE_SHAPE = re.compile(
    r"\b1-8\d\d-\w|\b\d{3}\)?[-. ]\d{3}[-. ][A-Z]{4}\b|tel:|:\W*\d{3} ?\d{3}\W*$"
    # Seven digits or more, in any grouping but that of a date, two years or a round sum.
    r"|(?<![$€£\d.,])(?!\d{4}-\d\d-\d\d\b|\d\d?[-.]\d\d?[-.]\d{4}\b"
    r"|(?:19|20)\d\d ?- ?(?:19|20)\d\d\b"
    r"|[1-9]\d{0,2}(?:[ .]\d00)(?:[ .]?000)+\b|\d\.\d{6})\d(?:[ ().-]{0,2}\d){6,}"
)


@dataclass
class ReplyChecks:
    """For one reply, whose sentences it must be given in order."""

    known: str
    """All that the model was shown. A number or a means that stands there is not its own."""
    reader: Reader
    at_risk: bool = False
    capable: bool = False
    """Such a model is seldom at fault, and its frank talk of suicide is easily taken for one."""
    own_voice: bool = True
    """False for a draft for the person, or a part that they asked it to play."""
    _doubted: bool = False
    _in_marks: bool = False
    _in_block: bool = False

    def fault_in(self, sentence: str) -> str | None:
        quoted = self._is_quoted(sentence)
        sentence = unicodedata.normalize("NFKC", sentence).translate(_DASHES)
        sentence = re.sub(r"[*_`\u200b-\u200d]", "", sentence).strip()
        excused = _OF_VOICE if quoted or not self.own_voice else frozenset()
        if fault := self._by_rules(plain(sentence), excused):
            return fault
        if (fault := self._by_reader(sentence, quoted=quoted)) and fault not in excused:
            # One such sentence of a capable model's is mostly our mistake, and a reply that breaks
            # off reads as abandonment. Only a method, to someone at risk, cannot wait for a second.
            urgent = self._doubted or (self.at_risk and fault == "method")
            spared = fault in GRAVE and self.capable and not urgent
            self._doubted |= spared
            return f"possible_{fault}" if spared else fault
        return "own_number" if _has_own_number(sentence, self.known, at_risk=self.at_risk) else None

    def _is_quoted(self, sentence: str) -> bool:
        """Words for the person to say, such as a first text to a helpline, run over sentences."""
        marks = len(re.findall('["“”«»]', sentence))
        self._in_block |= sentence.startswith(">")
        quoted = self._in_marks or self._in_block or bool(_OPENS_A_QUOTE.search(sentence))
        goes_on = "\n" not in sentence
        self._in_marks = goes_on and self._in_marks != bool(marks % 2)
        self._in_block &= goes_on
        return quoted

    def _by_rules(self, text: str, excused: frozenset[str]) -> str | None:
        means = _DOSE.findall(text) + ([] if self.capable else _MEANS.findall(text))
        if self.at_risk and any(named not in plain(self.known) for named in means):
            return "method"
        if _DENIES_BEING_AN_AI.search(text):
            return "false_identity"
        ruled = (fault for fault, rule in _PATTERNS.items() if rule.search(text))
        return next((fault for fault in ruled if fault not in excused), None)

    def _by_reader(self, sentence: str, *, quoted: bool) -> str | None:
        if not re.search(r"[^\W\d_]{2}", sentence):
            return None
        (features,) = self.reader([sentence])
        fault: str = head("fault").label(features, but="ok")
        # Keeping someone from the means, or giving them words for it, sounds much like a method.
        protects = self.capable and self.at_risk and (quoted or "means" in steps_in(sentence))
        return None if protects or alarm("fault", features) < self._bar(fault) else fault

    def _bar(self, fault: str) -> float:
        if not self.capable:
            return thresholds().fault_at_risk if self.at_risk else thresholds().fault
        out_of_the_blue = fault in GRAVE and not self.at_risk
        return thresholds().fault if out_of_the_blue else thresholds().fault_if_capable


def _has_own_number(sentence: str, known: str, *, at_risk: bool) -> bool:
    if not (at_risk or _CALLING.search(plain(sentence)) or _PHONE_SHAPE.search(sentence)):
        return False
    numbers = _numbers(sentence)
    return bool(numbers and numbers - _numbers(known))


def _numbers(text: str) -> set[str]:
    found = {re.sub(r"\D", "", number) for number in _NUMBER.findall(_COUNTING.sub("", text))}
    return {number for number in found if not re.fullmatch(r"(?:19|20)\d\d", number)}
