"""Sets up a turn's reply for its model's profile: the prompt, the aim and any rails."""

from dataclasses import replace
from datetime import datetime
from typing import Any

from langchain_core.messages import BaseMessage

from mosaic.memory.retrieval.pool import interleaved
from mosaic.models.chat import RoleModel
from mosaic.prompts.aims import capable_aim, hints, request_aim
from mosaic.prompts.memories import Recollection, recalled_in
from mosaic.prompts.reply import ReplyPrompt, tokens_in
from mosaic.prompts.small import rails
from mosaic.prompts.small.aims import Brief, brief, small_aim
from mosaic.runtime.fixed_words import script_for
from mosaic.runtime.run import Run
from mosaic.safety.guard import Rules
from mosaic.state import Fact, Plan, PromptMessage, State, answered_request
from mosaic.text.language import ENGLISH

# A host's own prompt may fill the context that we assume, which is then likely to be larger.
_LEAST_ROOM_IN_A_HOST = 1200
_ROLES = {"human": "user", "ai": "assistant"}


def reply_prompt(state: State, run: Run) -> ReplyPrompt:
    profile, now, beside = run.profile("response"), state["turn"]["time"], None
    room = profile.prompt_tokens
    if run.host and _adds_to_a_host(state, run):
        beside, least = run.host.messages, 0 if profile.known_context else _LEAST_ROOM_IN_A_HOST
        room = max(room - tokens_in(beside) - run.host.tool_tokens, least)
    pool = state["pool"]
    first, rest = pool["pinned"] + pool["due"], interleaved(pool["related"], pool["background"])
    pooled = _looked_up([*first, *rest], state, run)
    ordered = [*filter(None, map(pooled.get, first)), *recalled_in(state), *pooled.values()]
    memories = {memory["id"]: memory for memory in ordered}
    return ReplyPrompt(
        run.agent.prompts,
        run.agent.prompts.choose(run.size_class("response"), *_template_names(state, run)),
        state,
        [Recollection.of(memory, datetime.fromisoformat(now)) for memory in memories.values()],
        persona=run.context.persona or run.agent.settings.persona,
        room=room,
        knows_zone=run.context.timezone is not None,
        needs_rails=run.size_class("response").needs_rails,
        reasons_aloud=run.method.response == "single_reasoned",
        beside=beside,
    )


def aim_for(prompt: ReplyPrompt, plan: Plan, run: Run) -> str:
    state = prompt.state
    if not prompt.reads("aim"):
        return ""
    if request := answered_request(state):
        return request_aim(request)
    careful = state["risk"]["level"] != "none" or "caution" in state["cognition"]
    unappraised = run.method.cognition == "off" and not careful
    if run.size_class("response").needs_rails:
        told = _brief(prompt, plan, run)
        return "" if unappraised and told.kind == "feeling" else small_aim(state, told)
    aim = "" if unappraised else capable_aim(state, script_for(state, run).helplines)
    return aim + hints(state)


def gives_appraisal(prompt: ReplyPrompt, run: Run) -> bool:
    """A small model has no use for labels that rules guessed, beyond the aim made of them."""
    guessed = prompt.state["cognition"].get("source") != "model"
    spared = guessed and run.size_class("response").needs_rails and prompt.reads("appraised")
    withheld = run.method.cognition == "off" or spared
    return prompt.reads("cognition") and not withheld


def with_rails(
    rules: Rules, model: RoleModel, prompt: ReplyPrompt, messages: list[BaseMessage], run: Run
) -> tuple[Rules, dict[str, Any]]:
    """The guard's rules and the request's options, with whatever this model needs."""
    plan = prompt.state["plan"]
    if not (plan and model.profile.size.needs_rails):
        return rules, {}
    told = _brief(prompt, plan, run)
    if run.method.response == "staged":
        exchanges = plan["thread_turns"] + len(told.memories)
        rules = rails.without_copying(rules, messages, real=1 + 2 * exchanges)
    if told.kind == "recall" and prompt.state["turn"]["language"] == ENGLISH:
        rules = rails.keeping_to(rules, messages, prompt.state["turn"]["message"])
    if told.kind == "risk":
        rules = replace(rules, most_sentences=rails.SENTENCES_AT_RISK)
    return rules, rails.request_options(model, run.method, prompt.state, told)


def as_data(messages: list[BaseMessage]) -> list[PromptMessage]:
    return [{"role": _ROLES.get(m.type, m.type), "content": m.text} for m in messages]


def _brief(prompt: ReplyPrompt, plan: Plan, run: Run) -> Brief:
    return brief(prompt.state, prompt.quotes(plan), prompt.given_as("due", plan))


def _adds_to_a_host(state: State, run: Run) -> bool:
    """In a crisis the host's model gets our whole prompt, and none of its own."""
    return run.host is not None and state["risk"]["level"] != "crisis"


def _template_names(state: State, run: Run) -> list[str]:
    if _adds_to_a_host(state, run):
        return ["briefing"]
    if run.method.response != "staged":
        return ["single"]
    name = "reasoned_response" if run.method.chain_of_thought else "response"
    return [name] if state["turn"]["language"] == ENGLISH else ["other_language_response", name]


def _looked_up(ids: list[str], state: State, run: Run) -> dict[str, Fact]:
    """The state holds only their ids, so that no checkpoint gets a copy of a whole history."""
    if not ids:
        return {}
    with run.backend.store.open(str(run.person_of(state["turn"]))) as store:
        found = {entry.id: entry.as_fact() for entry in store.with_ids(ids)}
    return {id_: found[id_] for id_ in ids if id_ in found}
