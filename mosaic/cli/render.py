"""Turn records and memories, for people to read."""

from collections.abc import Iterator, Mapping, Sequence
from textwrap import shorten
from typing import Any

Record = Mapping[str, Any]


def feeling(perception: Record) -> str:
    if perception["primary"] == "neutral":
        return "no clear feeling"
    named = " + ".join(filter(None, (perception["primary"], perception["secondary"])))
    return f"{named} {perception['intensity']:g}/5"


def risk(of: Record) -> str:
    if of["level"] == "none":
        return {"unscreened": "not screened", "denied": "none (they said no)"}.get(
            of["source"], "none"
        )
    details = [(of["kind"] or "").replace("_", " ")]
    details.append("someone else" if of["about"] == "other" else "")
    details.append({"earlier": "carried over", "model": "by the chat model"}.get(of["source"], ""))
    return f"{of['level']} ({', '.join(filter(None, details))})"


def glance(record: Record) -> str:
    """One quiet line: what it perceived and recalled."""
    parts = [feeling(record["perception"]), f"needs {record['cognition']['need']}"]
    if record["risk"]["level"] != "none":
        parts.append(f"risk: {risk(record['risk'])}")
    recalled = [e["situation"] for e in record["episodes"]] + [f["text"] for f in record["facts"]]
    if recalled:
        more = f" and {len(recalled) - 1} more" if len(recalled) > 1 else ""
        parts.append(f'recalled "{shorten(recalled[0], 44, placeholder="…")}"{more}')
    if (given := len(record.get("plan", {}).get("memory_ids", ()))) > len(recalled):
        parts.append(f"memories given: {given}")
    parts += [f"{step['node']} fell back" for step in record["trace"] if "fallback" in step]
    return " · ".join(parts)


def reasons(record: Record, given: Sequence[Record] = ()) -> str:
    """Why a reply was what it was. `given` is the memories that its plan names."""
    return "\n".join(f"{label:<11}{text}" for label, text in _reasons(record, given))


def prompt(messages: Sequence[Record]) -> str:
    return "\n\n".join(f"[{message['role']}]\n{message['content']}" for message in messages)


def memory_line(item: Record) -> str:
    score = f"{item['score']:.2f}  " if "score" in item else ""
    marks = {"superseded_by": "no longer true", "pinned": "pinned", "muted": "not brought up"}
    notes = [item["when"], *(mark for field, mark in marks.items() if item[field])]
    note = f"  ({', '.join(filter(None, notes))})" if any(notes) else ""
    text = " ".join(item["text"].split())
    return f"{item['id']}  {score}{item['time'][:10]}  {item['kind']:<8} {text}{note}"


def _reasons(record: Record, given: Sequence[Record]) -> Iterator[tuple[str, str]]:
    perception, cognition = record["perception"], record["cognition"]
    if "turn" in record:
        yield f"Turn {record['turn']}", f"{record['time'][:16].replace('T', ' ')} UTC"
        yield "Message", record["message"]
    yield "Reply", record["reply"] or "(none)"
    confidence = f"confidence {perception['confidence']:.2f}"
    yield "Perceived", f"{feeling(perception)}, {perception['trajectory']}, {confidence}"
    if marks := [f"{name}: {found}" for name, found in perception["markers"].items() if found]:
        yield "", "; ".join(marks)
    yield from _appraisal(record)
    for number, (name, keywords) in enumerate(cognition["keywords"].items()):
        yield "" if number else "Keywords", f"{name}: {', '.join(keywords)}"
    if cues := cognition.get("cues"):
        yield "Looked for", "; ".join(cues)
    if request := record.get("request"):
        yield "Request", f"{request['kind']}: {request['outcome'].replace('_', ' ')}"
    yield "Risk", risk(record["risk"])
    for sentence in record["risk"].get("evidence", "").splitlines():
        yield "", f'"{sentence}"'
    if caution := cognition.get("caution"):
        yield "Caution", caution
    for place in record.get("help", ()):
        yield "Help", ", ".join(filter(None, place.values()))
    for episode in record["episodes"]:
        yield from _episode(episode)
    for fact in record["facts"]:
        yield "Recalled", f'{fact["kind"]} "{fact["text"]}" [{fact["id"]}]'
    for view in record.get("perspectives", ()):
        yield "Viewpoint", f"{view['name']} ({view['domain']}): {', '.join(view['words'])}"
    for seed in record.get("seeds", ()):
        yield (
            "Seed",
            f'"{seed["situation"]}" was met by {seed["coping"]} (score {seed["score"]:.2f})',
        )
    if not (record["episodes"] or record["facts"]):
        yield "Recalled", "nothing"
    if "plan" in record:
        yield from _plan(record, given)
    for number, step in enumerate(record["trace"]):
        yield "" if number else "Stages", _step(step)


def _appraisal(record: Record) -> Iterator[tuple[str, str]]:
    cognition = record["cognition"]
    by = {"model": "by the chat model: ", "rules": "by rules: "}.get(cognition.get("source"), "")
    if "plan" in record and not record["plan"]["appraisal_given"]:  # the rest was no reason
        yield "Appraised", by + cognition["emotion"]
    else:
        appraisal = ", ".join(f"{name} {value}" for name, value in cognition["appraisal"].items())
        yield "Appraised", f"{by}{cognition['emotion']}; {appraisal}"
        for name, phrases in cognition["mental_state"].items():
            if phrases:
                yield "", f"{name}: {'; '.join(phrases)}"
    yield "Need", cognition["need"]


def _plan(record: Record, given: Sequence[Record]) -> Iterator[tuple[str, str]]:
    plan = record["plan"]
    if not plan["model_class"]:
        yield "Given", "nothing, since MOSAIC prompted no model for this reply"
        return
    yield "Aim", plan["aim"] or "(none)"
    parts = [
        "the appraisal" if plan["appraisal_given"] else "no appraisal",
        f"earlier turns: {plan['thread_turns']}",
        f"system messages: {plan['system_messages']}",
        f"memories: {len(plan['memory_ids'])}",
    ]
    yield "Given", f"to a {plan['model_class']} model: {'; '.join(parts)}"
    for item in given:
        yield "", memory_line(item)


def _episode(episode: Record) -> Iterator[tuple[str, str]]:
    yield "Recalled", f'"{episode["situation"]}" [{episode["id"]}]'
    details = [episode.get("why")]
    if parts := episode.get("parts"):
        terms = " + ".join(
            f"{parts['weights'][name]:.2f}×{value:.2f} {name}"
            for name, value in parts["similarities"].items()
        )
        decay = f"{parts['decay']:.2f} decay over {parts['age_in_turns']} turns"
        details.append(f"score {episode['score']:.2f} = ({terms}) × {decay}")
    details.append("; ".join(filter(None, map(episode.get, ("trajectory", "coping", "outcome")))))
    yield from (("", detail) for detail in details if detail)


def _step(step: Record) -> str:
    line = f"{step['node']:<13}{step['ms']:>7.0f} ms"
    if step["calls"]:
        about = "about " if step.get("estimated") else ""
        line += f"  {step['model']}, {about}{step['tokens_in']} tokens in, {step['tokens_out']} out"
    if "withheld" in step:
        line += f"  withheld: {', '.join(step['withheld'])}"
    return line + (f"  fell back: {step['fallback']}" if "fallback" in step else "")
