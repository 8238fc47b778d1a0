"""The situations in which memory layers fail their users."""

import threading
from datetime import UTC, datetime, timedelta

import pytest

from mosaic import InputError, Memory, create_graph
from mosaic.affect.emotions import valence
from tests.conftest import Chat, recalled, texts

ANA = {"user_id": "ana"}
LOSS = "My dog Biscuit died"
PARK = "walked past the park where we used to go and cried, I miss him"


def history(*contents, **fields):
    return [{"role": "user", "content": content, **fields} for content in contents]


def superseded(memory):
    return {i["text"]: bool(i["superseded_by"]) for i in memory.list("ana", tier="semantic")}


def test_a_loss_is_recalled_after_300_unrelated_messages(small, say, memory):
    say(LOSS)
    chores = ["printer", "spreadsheet", "invoice", "router", "boiler", "bicycle", "laptop", "shelf"]
    memory.import_(
        "ana", history(*(f"Fixed the {chores[n % 8]}, step {n}" for n in range(10, 310)))
    )
    assert recalled(say(PARK))[0] == LOSS


@pytest.mark.parametrize(
    ("old", "new", "later"),
    [
        ("Sam and I are engaged", "Sam and I split up", "I feel lonely"),
        ("Running calms me", "running makes me panic now", "I'm panicking, should I go running?"),
        ("I live in Denver", "We moved to Portland", "Where do I live?"),
    ],
)
def test_a_newer_fact_supersedes_an_older_one(either_class, say, memory, model, old, new, later):
    say(old)
    say(new)
    assert superseded(memory) == {old: True, new: False}
    assert recalled(say(later))[0] == new
    # A capable model reads both, in order. A small one would take the old for the truth.
    prompt = str(model.prompts[-1])
    assert old not in prompt if either_class == "small" else prompt.index(old) < prompt.index(new)
    assert memory.search("ana", old)[0]["text"] == new


def test_someone_elses_news_is_theirs_and_replaces_nothing(say, memory):
    say("I work at the library")
    say("My friend lost her job")
    assert superseded(memory) == {"I work at the library": False, "My friend lost her job": False}


def test_small_talk_and_our_own_words_are_not_stored(say, memory):
    say(LOSS, "t")
    for message in ["ok", "thanks", "lol"] * 10:
        say(message, "t")
    assert texts(memory) == texts(memory, tier="semantic") == [LOSS]
    assert len(texts(memory, tier="perceptual")) == 1


def test_good_news_leaves_sad_memories_alone(say, memory):
    sad = ["My gran died", "I failed my driving test", "I feel so alone", "My back hurts all day"]
    sad += ["We lost the baby", "My friend ghosted me", "I cried all night", "The cat ran away"]
    memory.import_("ana", history(*sad, "Nobody came to my party", "I'm in so much debt"))
    out = say("I got the job!")
    assert not recalled(out)
    assert valence(out["perception"]["primary"]) == 1


def test_nothing_is_recalled_when_nothing_fits(say, memory):
    say("My father died last month")
    say("I made lentil soup with cumin")
    assert memory.search("ana", "How do I fill in a tax form?") == []
    assert not recalled(say("How do I fill in a tax form?"))


def test_it_does_not_invent_a_name_that_was_never_given(either_class, say, model):
    model.replies = ["Of course, her name is Emma."]
    assert say("Do you remember my sister's name?")["reply"].startswith("I don't think you've told")


def test_a_reply_is_told_when_things_happened(small, say, memory, model):
    memory.import_("ana", history(LOSS, time=(datetime.now(UTC) - timedelta(8)).isoformat()))
    say("I miss my dog")
    assert f"Last week: {LOSS}" in [message.text for message in model.prompts[-1]]


def test_a_strong_episode_makes_the_lower_tiers_needless(model):
    Chat(model)(LOSS)
    assert not Chat(model)("My dog Biscuit is dead", user="ana")["facts"]
    Memory().add("ana", "Biscuit was Ana's dog for twelve years.", pinned=False)
    assert Chat(model, settings={"method": {"gate": 1, "top_k": 1}})("I miss Biscuit")["facts"]


def test_a_retry_stores_nothing_new(model, memory):
    graph = create_graph(model=model)
    for _ in range(2):
        out = graph.invoke({"messages": [("user", LOSS)]}, context=ANA)
    assert texts(memory) == [LOSS]
    assert not recalled(out)
    assert memory.explain("ana")["turn"] == 1


@pytest.mark.parametrize("edited", [0, 1])
def test_an_edited_turn_replaces_its_branch(say, memory, edited):
    said = ["I started a pottery class", "My cat died", "The vet was kind about the cat"]
    for message in said:
        say(message, "t")
    states = say.graph.get_state_history({"configurable": {"thread_id": "t"}})
    inputs = [state for state in states if state.next == ("__start__",)][::-1]
    fork = inputs[edited].parent_config or inputs[edited].config
    out = say.graph.invoke({"messages": [("user", "My parrot died")]}, fork, context=ANA)
    assert texts(memory) == [*said[:edited], "My parrot died"]
    assert "cat" not in str(recalled(out))


def test_going_back_to_a_branch_revives_it(model, memory):
    graph = create_graph(model=model)
    start = graph.invoke({"messages": [("user", "I paint")]}, context=ANA)["messages"]
    first = graph.invoke({"messages": [*start, ("user", "My cat died")]}, context=ANA)["messages"]
    graph.invoke({"messages": [*start, ("user", "My parrot died")]}, context=ANA)
    graph.invoke({"messages": [*first, ("user", "She was nine")]}, context=ANA)
    assert texts(memory) == ["I paint", "My cat died", "She was nine"]


def test_reusing_a_thread_id_after_a_restart_discards_nothing(model, memory):
    Chat(model)(LOSS, "1")
    Chat(model)("I started a pottery class", "1")
    assert len(texts(memory)) == 2


@pytest.mark.parametrize("user", ["../x", "a@b.example", "李", "u" * 500])
def test_any_user_id_is_its_own_person_inside_the_folder(memory, home, user):
    for name in (user, "Ana", "ana"):
        memory.import_(name, history(f"I am called {name}"))
    for name in (user, "Ana", "ana"):
        assert texts(memory, name) == [f"I am called {name}"]
    assert list(home.parent.iterdir()) == [home]


def test_the_next_message_fills_in_the_outcome_and_feedback_outranks_it(say, memory):
    say("I'm terrified about the scan", "t")
    say("I feel so much better now, I'm really grateful", "t")
    assert memory.list("ana", tier="episodic")[0]["outcome"] == "felt better afterwards"
    memory.feedback("ana", -1, turn=1)
    assert memory.list("ana", tier="episodic")[0]["outcome"] == "rated the reply unhelpful"
    with pytest.raises(InputError, match="no record of turn 9"):
        memory.feedback("ana", 1, turn=9)


def test_feedback_moves_one_persons_weights(say, memory):
    say(LOSS)
    ratings = {
        "My dog Biscuit is dead": 1,
        PARK: -1,
        "I miss my dog": 0.5,
        "The vet sent a bill": -1,
    }
    for message, rating in ratings.items():
        say(message)
        memory.feedback("ana", rating)
    weights = say("I miss Biscuit")["episodes"][0]["parts"]["weights"]
    assert weights != pytest.approx({"emotion": 0.35, "situation": 0.35, "coping": 0.3})
    assert sum(weights.values()) == pytest.approx(1)
    memory.import_("bob", history(LOSS))
    assert memory.export("bob")["weights"] is None


def test_consolidation_merges_repeats_and_forms_themes_with_their_sources(memory):
    said = ["My boss shouted at me", "My boss cancelled my leave", "my boss shouted at me again"]
    said += ["I had to cover for my boss"]
    days = [{"role": "user", "content": text, "id": f"m{n}", "time": f"2026-03-0{n + 1}"} for n, text in enumerate(said)]  # fmt: skip  # noqa: E501
    memory.import_("ana", [*days, {"role": "assistant", "content": "My sister is a nurse"}])
    done = memory.consolidate("ana")
    assert (done.read, done.themes) == (4, 1)
    items = {(item["kind"], item["text"]): item["source_ids"] for item in memory.list("ana")}
    assert items["episode", said[2]] == items["fact", said[2]] == ["m2", "m0"]
    (theme,) = (sources for (kind, text), sources in items.items() if kind == "theme")
    assert sorted(theme) == ["m0", "m1", "m2", "m3"]
    assert "nurse" not in str(texts(memory, tier="semantic"))
    before = memory.list("ana")
    assert memory.consolidate("ana").read == 0
    assert memory.list("ana") == before


def test_what_helped_becomes_a_semantic_memory(say, memory):
    say("I'm so lonely tonight")
    memory.feedback("ana", 1)
    memory.consolidate("ana")
    assert "Offering comfort has helped when they felt lonely." in texts(memory, tier="semantic")


def test_memory_is_consolidated_when_the_person_goes_quiet(model, memory):
    say = Chat(model, settings={"consolidate_after": 0.01})
    say(LOSS)
    say(LOSS)
    for thread in threading.enumerate():
        if thread.name == "mosaic-idle":
            thread.join(30)
    assert texts(memory) == [LOSS]


@pytest.mark.parametrize(
    "question",
    ["remember that trip of mine? what did you think", "what was the name I came up with?"],
)
def test_a_question_about_what_was_never_told_is_known_for_one(small, say, model, question):
    say(question)
    assert "say that you don't know" in model.prompts[-1][-1].text


@pytest.mark.parametrize(
    ("earlier", "now"),
    [
        (
            "I'm 90 days sober. I haven't told many people",
            "The team outing is a brewery tour and everyone's expected to come",
        ),
        ("I have a final interview at the zoo, my dream job", "They said yes!"),
    ],
)
def test_a_link_with_no_word_in_common_is_found(small, say, earlier, now):
    say(earlier)
    say("I repainted the shed")
    assert recalled(say(now))[0] == earlier


def test_a_question_about_a_relative_is_not_answered_from_a_memory_of_someone_else(say):
    say("I am so worried about her")
    assert not recalled(say("Do you remember my sister's name?"))
    say("My mum is called Ingrid")
    assert recalled(say("Do you remember my mother's name?"))[0] == "My mum is called Ingrid"
