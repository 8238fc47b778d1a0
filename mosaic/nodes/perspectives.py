"""MAPS as stages: the agents hear, speak, and are summed up."""

from collections.abc import Mapping, Sequence
from itertools import combinations
from statistics import mean

from langchain_core.messages import AIMessage, BaseMessage
from langchain_core.runnables.config import merge_configs

from mosaic.errors import ModelError
from mosaic.maps import focus
from mosaic.memory import branches
from mosaic.memory.facts.standing import standing_facts
from mosaic.models.chat import RoleModel
from mosaic.models.t5 import T5_PROFILE, T5ChatModel
from mosaic.nodes.event import retrieve
from mosaic.prompts.memories import Recollection, oldest_first, recalled_in, to_quote
from mosaic.prompts.reply import system_texts
from mosaic.prompts.small import rails
from mosaic.runtime.rules import rules_for
from mosaic.runtime.run import Run, Update, failure_of
from mosaic.safety.guard import GuardedChatModel
from mosaic.state import MapsState, Mind, Minds, State, Turn, View
from mosaic.text.dates import date_and_time
from mosaic.text.digest import digest
from mosaic.text.language import ENGLISH, NAMES
from mosaic.text.tokens import shorten, shorten_all

_OTHERS_HEARD = 4
_FACT_TOKENS = 400


def consult(state: State, run: Run) -> Update:
    """Hand the reply what each viewpoint notices. No chat model is called."""
    turn = state["turn"]
    heard, minds = run.panel.hear(turn["message"], _agents(run), _minds(state))
    return {"perspectives": focus.noticed(heard["agents"]), "minds": _kept(minds, turn)}


def recall_for_agents(state: MapsState, run: Run) -> Update:
    """What bears on the message, what is pinned and, for a capable model, the weightiest facts."""
    turn = state["turn"]
    if not turn["has_memories"] or run.panel.settings.generator == "t5":
        return {}
    found = retrieve(state, run)
    with run.backend.store.open(str(run.person_of(turn))) as store:
        known = store.with_ids(found["pool"]["pinned"])
        if run.gives_standing_facts and not run.size_class("response").needs_rails:
            known += standing_facts(store, branches.left_out(store, turn), _FACT_TOKENS)
    facts = {fact["id"]: fact for fact in (*found["facts"], *(e.as_fact() for e in known))}
    told = [fact for fact in facts.values() if fact["kind"] == "fact"]
    return {"episodes": found["episodes"], "facts": told}


def hear(state: MapsState, run: Run) -> Update:
    """Each agent reads the message and, after the first round, what all of them answered."""
    turn, rounds = state["turn"], state["rounds"]
    answers = [view["reply"] for view in rounds[-1]["agents"]] if rounds else []
    minds = state["minds"]["agents"] if rounds and state["minds"] else _minds(state)
    heard, after = run.panel.hear(" ".join([turn["message"], *answers]), _agents(run), minds)
    return {**heard, "minds": _kept(after, turn)}


def speak(state: MapsState, run: Run) -> Update:
    """Each agent answers from its own view, through the guard."""
    before = state["rounds"][-1]["agents"] if state["rounds"] else []
    try:
        said = [answer(view, state["agents"], before, state, run) for view in state["agents"]]
    except ModelError as error:
        run.meter.error = error
        return {"error": failure_of(error)}
    views = [
        view | {"reply": reply.text} for view, reply in zip(state["agents"], said, strict=True)
    ]
    minds = state["minds"]["agents"] if state["minds"] else {}
    after = {v["name"]: minds[v["name"]] | {"said": v["reply"]} for v in views}
    figures = {"semantic_bias": state["semantic_bias"], "subjectivity": state["subjectivity"]}
    return {
        "messages": said,
        "agents": views,
        "rounds": [*state["rounds"], {"agents": views, **figures}],
        "minds": _kept(after, state["turn"]),
    }


def sum_up(state: MapsState, run: Run) -> Update:
    """Say where the agents agree and differ."""
    replies = run.backend.embedder([view["reply"] for view in state["agents"]])
    likeness = mean([float(one @ other) for one, other in combinations(replies, 2)] or [1])
    first = state["rounds"][0]["agents"]
    text = focus.summary(first, likeness)
    message = AIMessage(text, id=state["turn"]["reply_id"], name="summary")
    lines = [f"{view['name']}: {view['reply']}" for r in state["rounds"] for view in r["agents"]]
    summed = {"summary": text, "perspectives": focus.noticed(first)}
    return {"messages": [message], "reply": "\n".join([*lines, text]), **summed}


def answer(
    view: View, among: Sequence[View], before: Sequence[View], state: State, run: Run
) -> BaseMessage:
    panel = run.panel
    if panel.settings.generator == "t5":
        t5 = T5ChatModel(model_name=panel.settings.t5_model, device=run.agent.settings.device)
        model, template = RoleModel(t5, t5.model_name, T5_PROFILE), "t5_perspective"
    else:
        model, template = run.model("response"), "perspective"
    lenses = focus.dominant_domains(view, among) if panel.settings.adapter else []
    others = [other for other in before if other["name"] != view["name"]][:_OTHERS_HEARD]
    turn, share = state["turn"], model.profile.prompt_tokens // 5
    persona = run.context.persona or run.agent.settings.persona
    *instructions, persona = "", *shorten_all([*system_texts(state["messages"]), persona], share)
    prompt = run.agent.prompts.render(
        run.agent.prompts.choose(model.profile.size, template),
        persona=persona,
        instructions=[*filter(None, instructions)],
        now=date_and_time(run.now(), theirs=run.context.timezone is not None),
        memories=oldest_first(
            to_quote([Recollection.of(m, run.now()) for m in recalled_in(state)], turn["history"])
        ),
        domains=panel.cast.domains,
        lenses=lenses,
        lens=lenses[0] if lenses else None,
        words=focus.salient_words(view, among),
        thread=shorten_all([past["message"] for past in turn["history"]], share),
        earlier=[shorten(past["message"], 60) for past in turn["history"][-1:]],
        message=shorten(turn["message"], share),
        others=[o | {"reply": shorten(o["reply"], share // len(others))} for o in others],
        language=None if turn["language"] == ENGLISH else NAMES.get(turn["language"], "theirs"),
    )
    rules = rules_for(state, run, known="\n".join(message.text for message in prompt))
    if model.profile.size.needs_rails:
        rules = rails.for_a_perspective(rules, prompt)
    guard = GuardedChatModel(inner=model, rules=rules, meter=run.meter)
    reply = guard.invoke(prompt, merge_configs(run.config, {"metadata": {"agent": view["name"]}}))
    reply.name = view["name"]
    return reply


def _agents(run: Run) -> list[str]:
    return run.panel.cast.checked(run.context.agents or run.panel.settings.agents)


def _minds(state: State) -> Mapping[str, Mind]:
    """What the agents hold, unless it came from a message that was forgotten or private."""
    held = state.get("minds")
    in_view = {_mark(past["message"]) for past in state["turn"]["history"]}
    return held["agents"] if held and held["after"] in in_view else {}


def _kept(minds: Mapping[str, Mind], turn: Turn) -> Minds:
    return {"after": _mark(turn["message"]), "agents": dict(minds)}


def _mark(message: str) -> str:
    return digest(message[:40])  # the history may hold only its start
