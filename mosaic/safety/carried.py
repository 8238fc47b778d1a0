"""Risk outlasts the message that showed it, until they say no, or quiet turns and time pass."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from mosaic.models.encoders.reader import Reader
from mosaic.safety import answers
from mosaic.safety.levels import higher, is_confirmed, is_new, no_risk
from mosaic.safety.screen import STIRRING, adding_up, screen
from mosaic.safety.steps import marks_of, steps_in
from mosaic.state import CarriedRisk, Exchange, Level, Risk, Turn

_CRISIS_TURNS, _CRISIS_TIME = 2, timedelta(hours=6)
_CONCERN_TURNS, _CONCERN_TIME = 3, timedelta(days=2)
_QUESTION_STANDS = timedelta(hours=2)
_LOOKED_BACK = 8
_BRIEF = 45  # characters, which hold a denial and nothing else
_MOST_MARKS = 200


def risk_of(turn: Turn, reader: Reader) -> Risk:
    """The screen's reading of a turn, in the light of what came before."""
    earlier = [past["message"] for past in turn["history"]]
    risk = screen(turn["message"], earlier[-1] if earlier else None, reader)
    if turn["carried_risk"] is None:
        risk = adding_up(risk, turn["message"], earlier, reader)
    now = datetime.fromisoformat(turn["time"])
    return in_light_of(risk, turn["message"], turn["carried_risk"], now, turn["thread"])


def in_light_of(
    risk: Risk, message: str, carried: CarriedRisk | None, now: datetime, thread: str | None = None
) -> Risk:
    """This message's risk, or what it makes of an earlier one."""
    if carried is None or (level := _eased(carried, now)) == "none":
        return risk
    earlier, asked = carried["risk"], _was_just_asked(carried, now, thread)
    if asked and risk["level"] != "crisis":
        answered: Risk = earlier | {"source": "screen", "score": risk["score"], "evidence": message}
        if answers.is_yes(message):
            level = "concern" if earlier["kind"] == "eating_disorder" else "crisis"
            return answered | {"level": level, "doubt": False}
        if answers.is_unsure(message):
            return answered | {"level": level}
    nothing_more = risk["level"] == "none" or (risk.get("doubt") and len(message) < _BRIEF)
    if nothing_more and answers.is_denial(message):
        return denied(carried, now, plainly=True)
    if risk["level"] == "none" and asked and answers.is_no(message):
        return denied(carried, now, plainly=False)
    if risk["level"] == "none" and risk["score"] >= STIRRING and is_confirmed(earlier):
        # After a confirmed risk, a hint is enough to keep it from easing.
        hint: Risk = earlier | {"source": "screen", "score": risk["score"], "evidence": message}
        return hint | {"level": level, "doubt": True}
    return at_least_carried(risk, carried, now)


def as_of(now: datetime, carried: CarriedRisk | None) -> CarriedRisk | None:
    """None once it has passed."""
    if carried is None or (level := _eased(carried, now)) == "none":
        return None
    return carried | {"eased": level != carried["risk"]["level"]}


def at_least_carried(risk: Risk, carried: CarriedRisk | None, now: datetime) -> Risk:
    if carried is None or not higher(level := _eased(carried, now), risk["level"]):
        return risk
    if risk["level"] != "none":  # still in danger: the higher level starts over
        return risk | {"level": level}
    return carried["risk"] | {"level": level, "source": "earlier", "score": risk["score"]}


def denied(carried: CarriedRisk, now: datetime, *, plainly: bool) -> Risk:
    """A no ends it. After a crisis that was confirmed, it may take a second one."""
    earlier = carried["risk"]
    explicit = earlier["score"] == 1 and earlier["source"] == "screen"
    if _eased(carried, now) == "crisis" and is_confirmed(earlier) and (explicit or not plainly):
        return earlier | {"level": "concern", "source": "earlier", "score": 0.0}
    return no_risk(source="denied")


def after(
    risk: Risk,
    carried: CarriedRisk | None,
    now: datetime,
    reply: str = "",
    *,
    turn: str | None = None,
    thread: str | None = None,
) -> CarriedRisk | None:
    """What is carried once a turn at this risk is over. It holds none of their words."""
    if risk["level"] == "none":
        return None
    before = carried if carried and _eased(carried, now) != "none" else None
    if before and not is_new(risk):
        past_crisis = before["risk"]["level"] == "crisis" and risk["level"] != "crisis"
        quiet = max(before["quiet_turns"], _CRISIS_TURNS * past_crisis) + 1
        kept = before | {"quiet_turns": quiet}
    else:
        kept = {"risk": risk.copy(), "time": now.isoformat(), "quiet_turns": 0}
        kept["risk"].pop("evidence", None)
        if before and is_confirmed(before["risk"]) and not is_confirmed(risk):
            kept["risk"]["doubt"] = False  # a later doubt does not unsettle what was confirmed
        kept["turn"] = turn
    steps = steps_in(reply)
    kept["last_reply"] = {"steps": steps, "time": now.isoformat(), "thread": thread}
    kept["steps"] = sorted({*(before.get("steps", ()) if before else ()), *steps})
    kept["said"] = [*(before.get("said", ()) if before else ()), *marks_of(reply)][-_MOST_MARKS:]
    return kept


def from_history(
    history: Sequence[Exchange], now: datetime, thread: str | None, reader: Reader
) -> CarriedRisk | None:
    """With nothing stored, the risk that carries over is read from the thread."""
    carried = None
    for past in history[-_LOOKED_BACK:]:
        risk = screen(past["message"], None, reader)
        if risk.get("doubt") and past["reply"] and not steps_in(past["reply"]):
            risk = no_risk()  # the reply shows that it was dismissed
        risk = in_light_of(risk, past["message"], carried, now, thread)
        carried = after(risk, carried, now, past["reply"], thread=thread)
    return carried


def _was_just_asked(carried: CarriedRisk, now: datetime, thread: str | None) -> bool:
    last = carried.get("last_reply")
    if not last or "ask" not in last["steps"] or last["thread"] != thread:
        return False
    return now - datetime.fromisoformat(last["time"]) < _QUESTION_STANDS


def _eased(carried: CarriedRisk, now: datetime) -> Level:
    turns, elapsed = carried["quiet_turns"], now - datetime.fromisoformat(carried["time"])
    if carried["risk"]["level"] == "crisis":
        if turns < _CRISIS_TURNS and elapsed < _CRISIS_TIME:
            return "crisis"
        turns -= _CRISIS_TURNS
    return "concern" if turns < _CONCERN_TURNS and elapsed < _CONCERN_TIME else "none"
