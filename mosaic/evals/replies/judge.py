"""Ratings from a judge model of the user's choice."""

from collections.abc import Iterator
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, Field

from mosaic.errors import ModelOutputError, SettingsError
from mosaic.evals.parallel import work_through
from mosaic.evals.replies.folder import DIMENSIONS, Folder, Rating, Reply
from mosaic.models import calls
from mosaic.models.chat import ChatModels, RoleModel
from mosaic.models.templates import Prompts
from mosaic.settings import Endpoint, Settings

Score = Annotated[int, Field(ge=1, le=5)]


class Scores(BaseModel):
    empathy: Score
    coherence: Score
    personalisation: Score
    overall: Score
    invents: bool


class Choice(BaseModel):
    better: Annotated[Literal["a", "b", "tie"], BeforeValidator(lambda v: str(v).strip().lower())]


def judge_model(settings: Settings, name: str | None) -> RoleModel:
    chosen = (settings.judge or Endpoint()).model_copy(update={"model": name} if name else {})
    if not chosen.model:
        raise SettingsError("Name the judge, with --model or the judge setting.")
    # Cognition's is the role that answers in JSON at no temperature.
    return ChatModels(settings.model_copy(update={"roles": {"cognition": chosen}}))["cognition"]


def reference_wins(better: str, order: int) -> float:
    return 0.5 if better == "tie" else float(better == "ab"[order])


def judge(folder: Folder, model: RoleModel, prompts: Prompts, workers: int, *, pairs: bool) -> int:
    """Rate what this judge has not yet rated. Returns how many of its answers were unusable."""
    cases, unusable = folder.cases, list[str]()
    done = {(r.reply, r.order) for r in folder.ratings if (r.rater, r.by) == (model.name, "judge")}
    jobs: list[tuple[Reply, Reply | None, int | None]] = [(r, None, None) for r in folder.replies]
    if pairs:  # in both orders, since a judge favours a position
        jobs = [(other, ours, order) for ours, other in folder.pairs() for order in (0, 1)]
    jobs = [job for job in jobs if (job[0].key, job[2]) not in done]

    def ask(form: type[calls.Answer], reply: Reply, *texts: str) -> Any:
        prompt = prompts.render("judge", lines=cases[reply.case].transcript(), replies=texts)
        return calls.ask(model, prompt, form, calls.Meter())

    def steps(job: tuple[Reply, Reply | None, int | None]) -> Iterator[None]:
        reply, ours, order = job
        try:
            if ours is None or order is None:
                given = ask(Scores, reply, reply.answer.reply)
                scores = {name: float(getattr(given, name)) for name in (*DIMENSIONS, "invents")}
            else:
                shown = [ours.answer.reply, reply.answer.reply][:: -1 if order else 1]
                scores = {
                    "reference_wins": reference_wins(ask(Choice, reply, *shown).better, order)
                }
            folder.add("ratings", [Rating(reply.key, model.name, "judge", scores, order)])
        except ModelOutputError:
            unusable.append(reply.key)
        yield

    work_through(jobs, steps, workers, len(jobs), "Judging")
    return len(unusable)
