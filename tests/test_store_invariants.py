"""Whatever two people do, in whatever order, nothing is lost and nothing forgotten is left."""

import json
import re
import shutil
import tempfile
from collections import defaultdict
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from mosaic import Memory, Settings
from mosaic.graph.build import build
from mosaic.runtime.agent import Agent
from mosaic.testing import ScriptedChatModel

NAME = re.compile(r"\b[A-Z][a-z]{3}wort\b")
NAMES = [f"{a}{b}{c}{d}wort" for d in "xz" for c in "aeiou" for b in "lr" for a in "BFGKP"]
TELLINGS = ["My dog {} is limping", "I owe {} a lot of money", "My sister {} moved to Spain"]
people = st.sampled_from(["ana", "bob"])
chats = st.tuples(people, st.sampled_from([None, "t"]))


class Parrot(ScriptedChatModel):
    """Repeats every name that it is shown."""

    def _next_line(self, messages):
        line = super()._next_line(messages)
        shown = dict.fromkeys(NAME.findall(" ".join(message.text for message in messages)))
        return line if line.startswith("{") else " ".join(["I see.", *(f"And {n}?" for n in shown)])


class Lives(RuleBasedStateMachine):
    """Each message has a name of its own. The clients keep every history, and send it whole."""

    def __init__(self):
        super().__init__()
        self.home, self.names = Path(tempfile.mkdtemp()), iter(NAMES)
        self.now = datetime.now(UTC) - timedelta(days=400)
        self.kept, self.forgotten = defaultdict(set), set()
        self.histories, self.exports = defaultdict(list), {}
        self.restart()

    def teardown(self):
        shutil.rmtree(self.home)

    @rule()
    def restart(self):
        own = Settings().with_local_facts().scratch(self.home)
        self.graph = build(Agent(own, Parrot(), clock=lambda: self.now)).compile()
        self.memory = Memory(own)

    def send(self, chat, said, minutes):
        (user, thread), history = chat, self.histories[chat]
        self.now += timedelta(minutes=minutes)
        config = {"configurable": {"thread_id": thread and f"{user}-{thread}"}}
        given = {"messages": [*history, ("user", said)]}
        out = self.graph.invoke(given, config, context={"user_id": user})
        self.kept[user].update(NAME.findall(said))
        assert set(NAME.findall(out["reply"])).isdisjoint(self.forgotten)
        history += [("user", said), ("ai", out["reply"])]

    @rule(chat=chats, telling=st.sampled_from(TELLINGS), minutes=st.sampled_from([1, 1, 5000]))
    def talk(self, chat, telling, minutes):
        self.send(chat, telling.format(next(self.names)), minutes)

    @rule(chat=chats, telling=st.sampled_from(TELLINGS))
    def start_again_with_hello(self, chat, telling):
        self.histories[chat].clear()
        if not chat[1]:
            self.send(chat, "hello", 1)
        self.send(chat, telling.format(next(self.names)), 1)

    @precondition(lambda self: any(self.histories.values()))
    @rule(data=st.data(), minutes=st.sampled_from([0, 20, 5000]))
    def retry_or_regenerate(self, data, minutes):
        chat = data.draw(st.sampled_from([chat for chat, said in self.histories.items() if said]))
        _, said = self.histories[chat][-2]
        if self.forgotten.isdisjoint(NAME.findall(said)):
            del self.histories[chat][-2:]
            self.send(chat, said, minutes)

    @precondition(lambda self: any(self.kept.values()))
    @rule(data=st.data(), how=st.sampled_from(["forget", "forget", "edit", "edit", "forget_all"]))
    def erase(self, data, how):
        user, name = data.draw(
            st.sampled_from([(u, n) for u, names in self.kept.items() for n in sorted(names)])
        )
        told = [m for m in self.memory.list(user, tier="episodic") if name in m["text"]]
        gone = set(self.kept[user]) if how == "forget_all" else {name}
        if how == "edit":
            self.kept[user].add(new := next(self.names))
            self.memory.edit(user, told[0]["id"], told[0]["text"].replace(name, new))
        elif how == "forget":
            self.memory.forget(user, told[0]["id"])
        else:
            self.memory.forget_all(user)
            self.exports.pop(user, None)  # importing it would be asking to have it all back
        self.kept[user] -= gone
        self.forgotten |= gone

    @rule(user=people)
    def consolidate(self, user):
        self.memory.consolidate(user)

    @rule(user=people, telling=st.sampled_from(TELLINGS))
    def import_a_history(self, user, telling):
        self.kept[user].add(name := next(self.names))
        self.memory.import_(user, [("user", telling.format(name)), ("ai", f"Tell me of {name}.")])

    @rule(user=people)
    def import_an_older_export(self, user):
        if user in self.exports:
            self.memory.import_(user, self.exports[user])
        if self.kept[user]:
            self.exports[user] = self.memory.export(user)

    @invariant()
    def all_that_was_acknowledged_is_listed_and_no_more(self):
        for user, names in self.kept.items():
            assert set(NAME.findall(json.dumps(self.memory.list(user)))) == names

    @invariant()
    def nothing_forgotten_is_in_any_file(self):
        on_disk = b" ".join(f.read_bytes() for f in self.home.rglob("*") if f.is_file()).lower()
        assert [name for name in self.forgotten if name.lower().encode() in on_disk] == []


@pytest.mark.usefixtures("either_class")
def test_nothing_is_lost_and_nothing_forgotten_is_left():
    few = settings(
        max_examples=4,
        stateful_step_count=20,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    run_state_machine_as_test(Lives, settings=few)
