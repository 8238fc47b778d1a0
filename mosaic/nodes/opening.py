"""Speaks first, at the start of a visit."""

import re
from typing import Any

from langchain_core.messages import BaseMessage

from mosaic.memory import requests
from mosaic.memory.conversation import new_opening_id, person_key
from mosaic.memory.facts import follow_ups
from mosaic.memory.facts.standing import pinned_facts
from mosaic.memory.store.records import StoredTurn
from mosaic.nodes.begin import admit
from mosaic.prompts.aims import follow_up_aim
from mosaic.prompts.memories import Recollection
from mosaic.prompts.reply import system_texts
from mosaic.runtime.run import Run, Update
from mosaic.safety import carried, disclosure
from mosaic.safety.guard import GuardedChatModel, Rules
from mosaic.safety.reply_checks import ReplyChecks
from mosaic.state import Plan, State
from mosaic.text.dates import date_and_time
from mosaic.text.language import ENGLISH, NAMES, language_of
from mosaic.text.sentences import plain
from mosaic.text.tokens import shorten_all

_GREETING = "Hello. How are things?"
_AFTER_RISK = "Things were hard for them last time. Ask gently how they are, and name nothing."
_NOTHING_DUE = "Ask how things are."
_ON_THEIR_ABSENCE = re.compile(
    r"\b(?:missed (?:you|our|talking)|i miss you|been (?:a while|ages|so long|too long)|long time"
    r"|where (?:have|were) you|haven't (?:heard from|seen) you|forg[eo]t\w* (?:about )?me)\b"
)
_SMALL_SENTENCES = 3


def open_visit(state: State, run: Run) -> Update:
    """Greet them, and ask what a friend would. Only that the event came up is stored."""
    person, now = person_key(run.user_id, run.thread_id), run.now()
    admit(state, run, person)
    pinned, due, aim, language, erasures = [], [], _NOTHING_DUE, ENGLISH, 0
    if person and not run.context.incognito:
        with run.backend.store.open(person) as store:
            erasures = store.person.erasures
            last = store.turns(StoredTurn.live, StoredTurn.role == "user", newest=3)
            language = language_of(" ".join(turn.message for turn in last))
            if run.gives_standing_facts:
                pinned = pinned_facts(store, (), small=run.size_class("response").needs_rails)
                due = follow_ups.due(store, now)[:1]
            if asked_in := requests.awaits_a_yes(store, run.thread_id, None, now):
                requests.answer(store, asked_in, "")  # their next yes answers the opening
            if carried.as_of(now, store.person.standing):
                due, aim = [], _AFTER_RISK
    told = {
        name: [Recollection.of(fact.as_fact(), now) for fact in facts]
        for name, facts in (("pinned", pinned), ("due", due))
    }
    if run.size_class("response").needs_rails:
        told["due"] = [event.as_of_today() for event in told["due"]]
    aim = follow_up_aim(told["due"][0]) if due else aim
    plan: Plan = {
        "aim": aim,
        "memory_ids": [fact.id for fact in (*due, *pinned)],
        "appraisal_given": False,
        "thread_turns": 0,
        "system_messages": len(system_texts(state["messages"])),
        "model_class": run.size_class("response").name,
    }
    prompt = _prompt(state, run, **told, aim=aim, language=NAMES.get(language, "their language"))
    reply = _guarded(prompt, new_opening_id(erasures), run).invoke(prompt, run.config)
    if due:
        with run.backend.store.open(str(person)) as store:
            for fact in store.with_ids([due[0].id]):
                fact.raised = now.date()
    said = {"messages": [reply], "reply": reply.text, "notice": disclosure.NOTICE}
    return said | {"plan": plan, "episodes": [], "facts": [], "owner": person, "remembered": True}


def _prompt(state: State, run: Run, **variables: Any) -> list[BaseMessage]:
    orders = [*system_texts(state["messages"]), run.context.persona or run.agent.settings.persona]
    *instructions, persona = "", *shorten_all(orders, run.share("response"))
    return run.agent.prompts.render(
        "opening",
        persona=persona,
        instructions=[*filter(None, instructions)],
        now=date_and_time(run.now(), theirs=run.context.timezone is not None),
        **variables,
    )


def _guarded(prompt: list[BaseMessage], message_id: str, run: Run) -> GuardedChatModel:
    small, known = run.size_class("response").needs_rails, "\n".join(m.text for m in prompt)
    rules = Rules(
        ReplyChecks(known, run.backend.reader, at_risk=False, capable=not small).fault_in,
        lambda sentence: "guilt_for_leaving" if _ON_THEIR_ABSENCE.search(plain(sentence)) else None,
        substitute=_GREETING,
        most_sentences=_SMALL_SENTENCES if small else None,
    )
    model = run.model("response")
    return GuardedChatModel(inner=model, rules=rules, meter=run.meter, message_id=message_id)
