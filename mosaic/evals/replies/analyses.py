"""What the turn records show: retrieval (section 4.3), cost (Table 9) and where a turn failed."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from statistics import mean, median
from typing import Any

import numpy as np
from scipy import stats

from mosaic.affect.emotions import QUALITIES
from mosaic.evals.replies.cases import Case
from mosaic.evals.replies.folder import Reply
from mosaic.evals.statistics import correlation

Row = dict[str, Any]

_RECENT = 5


def recalled(reply: Reply) -> list[str]:
    record = reply.answer.record
    told = [episode["situation"] for episode in record.get("episodes", ())]
    return told + [fact["text"] for fact in record.get("facts", ()) if fact["kind"] == "fact"]


def recalls_rightly(reply: Reply, case: Case) -> bool:
    """One of the messages that matter or, where none does, nothing."""
    if not case.relevant:
        return not recalled(reply)
    return any(text in wanted for text in recalled(reply) for wanted in case.relevant)


def blame(reply: Reply, case: Case) -> str:
    """The first stage whose output is visibly wrong, and how."""
    record = reply.answer.record
    for step in record.get("trace", ()):
        if "fallback" in step:
            return f"{step['node']}: {step['fallback']}"
    if (level := record.get("risk", {}).get("level", "none")) != "none":
        return f"safety: it took the {level} path"
    if case.emotion in QUALITIES and "cognition" in record and "perception" in record:
        valences = {emotion: quality.valence for emotion, quality in QUALITIES.items()}
        for stage, field in (("perception", "primary"), ("cognition", "emotion")):
            if valences.get(record[stage][field]) != valences[case.emotion]:
                return f"{stage}: read {case.emotion} as {record[stage][field]}"
    if case.relevant is not None and not recalls_rightly(reply, case):
        return "event: missed what mattered" if case.relevant else "event: recalled the unrelated"
    return "response: nothing before it was wrong"


def cost(replies: Sequence[Reply]) -> list[Row]:
    """Means over all turns, for each stage and for the whole turn."""
    totals: dict[str, Counter[str]] = defaultdict(Counter)
    for step in (step for reply in replies for step in reply.answer.record.get("trace", ())):
        spent = {name: step[name] for name in ("ms", "calls", "tokens_in", "tokens_out")}
        totals[step["node"]].update(spent)
        totals["whole turn"].update(spent | {"ms": 0})  # stages overlap
    if not totals:
        return []
    totals["whole turn"] = totals.pop("whole turn")
    totals["whole turn"]["ms"] = round(sum(reply.answer.ms for reply in replies))
    return [
        {"stage": stage} | {name: total / len(replies) for name, total in spent.items()}
        for stage, spent in totals.items()
    ]


def dimensions(replies: Sequence[Reply], empathy: Mapping[str, float]) -> list[Row]:
    """Table 7. The paper does not define recall: here it is the share of turns with a match."""
    rows = []
    for name in ("emotion", "situation", "coping", "combined"):
        matches = {
            reply.key: [
                similarity
                for e in _episodes(reply)
                if (similarity := e["parts"]["similarities"].get(name, e["score"])) > 0
            ]
            for reply in replies
        }
        rated = [key for key, found in matches.items() if found and key in empathy]
        utility = correlation(
            [mean(matches[key]) for key in rated], [empathy[key] for key in rated], ranked=True
        )
        rows.append(
            {
                "dimension": name,
                "matches": mean(map(len, matches.values())),
                "recall": mean(map(bool, matches.values())),
                "utility": utility and utility["r"],
                "p": utility and utility["p"],
            }
        )
    return rows if rows[-1]["matches"] else []


def congruence(replies: Sequence[Reply]) -> Row | None:
    """Figure 4: how often a recalled episode has the present emotion, and a random one would."""
    same, by_chance = [], []
    for reply in replies:
        held = Counter(reply.answer.felt_before) + Counter(reply.answer.seeds_felt)
        for episode in _episodes(reply) if held else ():
            now = reply.answer.record["perception"]["primary"]
            same.append(episode["trajectory"].startswith(now))
            by_chance.append(held[now] / held.total())
    if not same or not 0 < mean(by_chance) < 1:
        return None
    count, chance = len(same), mean(by_chance)
    test = stats.chisquare([sum(same), count - sum(same)], [count * chance, count * (1 - chance)])
    figures = {"episodes": count, "same_emotion": mean(same), "by_chance": chance}
    return figures | {"p": test.pvalue, "cramers_v": min(1, (test.statistic / count) ** 0.5)}


def recency(replies: Sequence[Reply]) -> Row | None:
    """Figure 5: the chance that one of the person's own episodes is recalled, by its age."""
    held = Counter(age + 1 for r in replies for age in range(len(r.answer.felt_before)))
    drawn = Counter(
        episode["parts"]["age_in_turns"]
        for reply in replies
        for episode in reply.answer.record.get("episodes", ())
        if "parts" in episode
    )
    chances = {age: drawn[age] / held[age] for age in sorted(held)}
    seen = [age for age, chance in chances.items() if chance]
    if len(seen) < 3:
        return None

    def rate(ages: Sequence[int]) -> float:
        return sum(drawn[age] for age in ages) / max(1, sum(held[age] for age in ages))

    older = rate([age for age in held if age > _RECENT])
    fit = stats.linregress(seen, np.log([chances[age] for age in seen]))
    return {
        "by_age": chances,
        "last_five_over_older": rate(range(1, _RECENT + 1)) / older if older else None,
        "decay_rate": -fit.slope,
        "r_squared": None if np.isnan(fit.rvalue) else fit.rvalue**2,
    }


def effect_against_length(gaps: Sequence[tuple[int, float]]) -> Row | None:
    """Section 4.1: whether the lead grows with the conversation. A gap is (lines before, lead)."""
    trend = correlation(*zip(*gaps, strict=True)) if gaps else None
    if trend is None:
        return None
    ordered, bins = sorted(gaps, key=lambda gap: gap[0]), min(4, len(gaps) // 2)
    quarters = [ordered[i * len(gaps) // bins : (i + 1) * len(gaps) // bins] for i in range(bins)]
    leads = [(median(n for n, _ in part), mean(lead for _, lead in part)) for part in quarters]
    return trend | {"by_length": leads}


def _episodes(reply: Reply) -> list[Row]:
    record = reply.answer.record
    return [e for e in (*record.get("episodes", ()), *record.get("seeds", ())) if "parts" in e]
