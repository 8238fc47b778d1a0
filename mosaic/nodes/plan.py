"""Decides what the reply is given, and what it should aim for."""

from mosaic.runtime.fixed_words import help_for, says_the_outcome
from mosaic.runtime.replying import aim_for, gives_appraisal, reply_prompt
from mosaic.runtime.run import Run, Update
from mosaic.safety.levels import is_first_crisis, reply_stage
from mosaic.state import Plan, State

# A small model's aim depends on the memories, and may grow by this much once they are fitted.
_SLACK = "word " * 20


def plan_reply(state: State, run: Run) -> Update:
    """Fit the thread and the memories to the model, and keep in the record only what it gets."""
    return _planned(state, run) | {"help": help_for(state, run)}


def _planned(state: State, run: Run) -> Update:
    plan: Plan = {
        "aim": "",
        "memory_ids": [],
        "appraisal_given": False,
        "thread_turns": 0,
        "system_messages": 0,
        "model_class": None,
    }
    if run.agent.observes_only or reply_stage(state["risk"]) in run.agent.own_stages:
        return {"plan": plan}
    # Help comes at once, in fixed words alone. The model joins in from the next turn.
    if is_first_crisis(state["risk"], state["turn"]["carried_risk"]):
        return {"plan": plan}
    if says_the_outcome(state, run):
        return {"plan": plan}
    prompt = reply_prompt(state, run)
    plan["model_class"] = run.size_class("response").name
    plan["system_messages"] = prompt.system_messages
    plan["appraisal_given"] = gives_appraisal(prompt, run)
    plan = prompt.fitted(plan | {"aim": aim_for(prompt, plan, run) + _SLACK})
    plan["aim"] = aim = aim_for(prompt, plan, run)
    hinted_seeds = [seed for seed in state["seeds"][:1] if seed["coping"] in aim]
    views_given = prompt.reads("perspectives") or "Notice:" in aim
    return {
        "plan": plan,
        "episodes": [e for e in state["episodes"] if e["id"] in plan["memory_ids"]],
        "facts": [fact for fact in state["facts"] if fact["id"] in plan["memory_ids"]],
        "seeds": state["seeds"] if prompt.reads("seeds") else hinted_seeds,
        "perspectives": state["perspectives"] if views_given else [],
    }
