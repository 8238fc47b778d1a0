"""What is known of a person, and how it reaches a reply."""

import json
from datetime import UTC, date, datetime, timedelta

import pytest

from mosaic import InputError, Memory, ModelError, Settings, create_maps_graph
from mosaic.memory.backend import Backend
from mosaic.memory.conversation import person_key
from mosaic.memory.store.records import Entry
from mosaic.testing import ScriptedChatModel
from tests.conftest import days_ago, files_holding, recalled

INTERVIEW = "I have a job interview tomorrow."
ASKS = "Hello! How did the interview go?"


def told(memory, *history):
    for days, *said in history:
        memory.import_("ana", days_ago(days, *said))
    memory.consolidate("ana")


def facts(memory):
    return [fact["text"] for topic in memory.about("ana")["facts"].values() for fact in topic]


def prompt(model):
    return "\n".join(message.text for message in model.prompts[-1])


def opens(say, thread="new", **context):
    config = {"configurable": {"thread_id": thread}}
    context = {"user_id": "ana", "opens": True, **context}
    return say.graph.invoke({"messages": []}, config, context=context)


def test_what_lasts_is_a_fact_and_what_passes_is_not(say, memory):
    for message in ("I am allergic to peanuts.", "I'm on the bus.", "My sister Lety is a dentist."):
        say(message)
    about = memory.about("ana")
    assert {topic: [fact["text"] for fact in found] for topic, found in about["facts"].items()} == {
        "person": ["My sister Lety is a dentist."],
        "health": ["I am allergic to peanuts."],
    }


def test_one_person_is_known_by_name_and_by_relation(memory):
    said = ["My sister is getting divorced", "My sister Lety is a dentist", "Lety broke her leg"]
    told(memory, *((30 - n, text) for n, text in enumerate(said)))
    (lety,) = memory.about("ana")["people"]
    assert (lety["name"], lety["relation"]) == ("Lety", "sister")
    assert [fact["text"] for fact in lety["facts"]] == said


@pytest.mark.parametrize(
    "unreal",
    [
        ["My friend just texted me this: I live in Lisbon now. I am pregnant."],
        ["Let's role-play.", "I'm a smuggler. My wife died in the war."],
        ["Say I moved. I have two huskies."],
    ],
)
def test_words_that_are_not_their_life_are_not_facts(memory, unreal):
    told(memory, (20, "I live in Dundee."), (10, *unreal))
    assert facts(memory) == ["I live in Dundee."]


def test_a_correction_is_kept_with_what_it_corrects(small, say, memory, model):
    say("My daughter is called Maren.", "t")
    say("No, sorry, I meant Karen.", "t")
    assert facts(memory) == ["My daughter is called Maren.\nNo, sorry, I meant Karen."]
    say("What's my daughter's name?")
    assert "Karen" in prompt(model)
    memory.forget_turn("ana", 1)
    assert "Maren" not in json.dumps(memory.export("ana"))


@pytest.mark.parametrize(
    ("history", "message", "given", "withheld"),
    [
        (
            [(200, "I work at a bakery."), (30, "I started as a tram driver.")],
            "Where do I work?",
            "tram",
            None,
        ),
        (
            [(10, "My son plays the oboe."), (5, "What does my son play?")],
            "What does my son play?",
            "oboe",
            'told you: "What',
        ),
        ([(3, "I had a tooth pulled yesterday.")], "When was my tooth pulled?", "4 days ago", None),
        ([(1, INTERVIEW)], "What do I have on today?", "That is today", None),
        ([(1, INTERVIEW)], "hi", "That is today", None),
        ([(1, INTERVIEW)], "hi", "job interview today.", "tomorrow"),
        ([(2, INTERVIEW)], "hi", "job interview yesterday.", "tomorrow"),
        (
            [(90, "Dad and I do the crossword on Sundays."), (20, "My dad died.")],
            "Stuck on the crossword.",
            "My dad died.",
            None,
        ),
        (
            [(9, "Never tell me to do breathing exercises. And call me Pri.")],
            "Any tips for a packed lunch?",
            "call me Pri",
            None,
        ),
        ([(9, "My dog has cancer.")], "¿Recuerdas qué le pasa a mi perro?", "cancer", None),
        (
            [(9, "I am allergic to peanuts."), (8, "I work nights as a nurse.")],
            "What do you know about me?",
            "peanuts",
            None,
        ),
    ],
)
def test_a_small_model_is_given_what_a_friend_would_have_in_mind(
    small, say, memory, model, history, message, given, withheld
):
    told(memory, *history)
    say(message, timezone="UTC")
    assert given in prompt(model)
    assert not (withheld and withheld in prompt(model))


DRIVING, WEDDING = "got my driving test in 3 days", "My sister's wedding is in 70 days."


@pytest.mark.parametrize(
    ("question", "given"),
    [
        ("what have i got coming up again?", [INTERVIEW, DRIVING, WEDDING]),
        ("remind me whats in the diary", [INTERVIEW, DRIVING, WEDDING]),
        ("hey what's coming up", [INTERVIEW, DRIVING, WEDDING]),
        ("anything on soon", [INTERVIEW, DRIVING]),
        ("so tired wot have i got on in the next few days", [INTERVIEW, DRIVING]),
    ],
)
def test_what_is_coming_up_is_given_soonest_first(
    either_class, say, memory, model, question, given
):
    told(memory, (9, "I have the dentist tomorrow."), (3, WEDDING), (1, INTERVIEW), (0, DRIVING))
    assert recalled(say(question, timezone="UTC")) == given
    assert "driving test" in prompt(model)


@pytest.mark.parametrize(
    "message",
    [
        "my breakfast keeps coming up",
        "the bulbs are coming up",
        "any good films coming up?",
        "what have you got coming up?",
        "how am i doing this month",
        "what have i got to live for",
    ],
)
def test_not_all_that_comes_up_is_in_the_diary(small, say, memory, message):
    told(memory, (1, DRIVING))
    assert DRIVING not in recalled(say(message))


@pytest.mark.parametrize("hidden", ["muted_by", "sensitive", "superseded_by"])
def test_the_diary_leaves_out_what_may_not_be_brought_up(small, say, memory, model, hidden):
    told(memory, (3, WEDDING), (1, DRIVING))
    with Backend().store.open(person_key("ana")) as store:
        wedding = store.find(Entry.text == WEDDING)[0]
        for entry in store.find(Entry.text == DRIVING):
            setattr(entry, hidden, hidden == "sensitive" or wedding.id)
    assert recalled(say("what have i got coming up?")) == [WEDDING]
    say("what have i got on in the next few days?")
    assert "driving" not in prompt(model)


def test_a_pinned_date_is_in_the_diary(small, say, memory):
    pinned = memory.add("ana", "Ana has a scan in 3 days.")
    assert recalled(say("whats coming up")) == [pinned["text"]]


def test_a_question_about_next_week_is_not_a_plan_for_it(small, say, memory):
    say("anything im forgetting about next week??")
    assert facts(memory) == []
    say("I have a big appointment next week. What else is coming up?")
    assert len(facts(memory)) == 1


def test_a_small_model_is_shown_no_stock_answer_to_copy(small, say, memory, model):
    told(
        memory,
        (60, "Ronnie, our mechanic, fixed my wipers."),
        (30, "Ronnie's wife had a stroke."),
        (9, "Ronnie drives to the hospital every night."),
    )
    say("Ronnie is stopping by later")
    answers = [message.text for message in model.prompts[-1] if message.type == "ai"]
    assert len(set(answers)) == len(answers) > 1


def test_a_date_is_found_inside_a_long_message(small, say, memory, model):
    filler = [
        f"Then I tidied shelf {n} and had another cup of tea by the window." for n in range(14)
    ]
    told(memory, (5, " ".join([*filler[:10], "My biopsy is on 14 March.", *filler[10:]])))
    say("When is my biopsy?")
    assert "My biopsy is on 14 March." in prompt(model)


def test_a_rant_does_not_turn_up_everywhere(small, say, memory):
    rant = (
        "spent my whole lunch on hold with the bank, then they sent me to another department who "
        "sent me back, and the app logged me out twice. honestly why is everything so hard. "
        "anyway I ate crisps at my desk and now I'm tired and behind on emails"
    )
    told(memory, (6, rant))
    later = ("what should I cook?", "long day", "any good films?", "work was fine today")
    assert sum(rant in recalled(say(message)) for message in later) < 3


def test_secrets_are_neither_stored_nor_sent(say, memory, model, home):
    say("My bank password is Zyxw0rt! and the card is 4111 1111 1111 1111", "t")
    say("Was that silly of me?", "t")
    memory.import_("ana", [("user", "the wifi password: Zyxw0rt")])
    assert "Zyxw0rt" not in str(model.prompts)
    assert files_holding(home, "Zyxw0rt") == files_holding(home, "4111 1111") == []


def test_an_event_comes_up_once(either_class, say, memory, model):
    told(memory, (2, INTERVIEW))
    (due,) = memory.follow_ups("ana")
    assert due["when"] == str(datetime.now(UTC).date() - timedelta(1))
    say("hello")  # the reply passes it over
    model.replies = [ASKS]
    say("hello")
    assert "That was yesterday" in prompt(model)
    assert memory.follow_ups("ana") == []


def test_an_event_that_they_report_is_not_asked_about(say, memory):
    told(memory, (2, INTERVIEW))
    say("The interview went really well")
    assert memory.follow_ups("ana") == []


def test_a_small_model_opens_with_no_stale_tomorrow(small, say, memory, model):
    told(memory, (1, INTERVIEW))
    opens(say)
    assert "I have a job interview today." in prompt(model)


def test_after_months_away_the_visit_opens_with_the_question(say, memory, model):
    told(memory, (90, "My dog has his operation tomorrow and I'm so worried"))
    model.replies = ["It's been ages, I missed you! How did the operation go?"]
    out = opens(say)
    assert out["reply"] == "How did the operation go?"
    assert "operation" in prompt(model)
    assert len(out["plan"]["memory_ids"]) == 1
    assert (memory.follow_ups("ana"), memory.turns("ana")) == ([], [])
    say("He pulled through", "new")
    assert "You opened this conversation with:\n> How did the operation go?" in prompt(model)


def test_an_opening_goes_when_anything_is_forgotten_and_knows_nothing_incognito(say, memory, model):
    told(memory, (2, INTERVIEW))
    opens(say, "private", incognito=True)
    assert "interview" not in prompt(model)
    model.replies = [ASKS, "I see."]
    opens(say)
    memory.forget("ana", memory.list("ana")[0]["id"])
    out = say("hello there", "new")
    assert "interview" not in prompt(model) + str(out["messages"])
    with pytest.raises(InputError, match="another person"):
        opens(say, user_id="bob")


def test_a_pinned_fact_reaches_every_reply_and_an_unpinned_one_is_recalled(
    either_class, say, memory, model
):
    pinned = memory.add("ana", "Ana is deaf, so never suggest a phone call.")
    assert memory.add("ana", pinned["text"])["id"] == pinned["id"]
    memory.add("ana", "Ana keeps bees.", pinned=False)
    assert pinned["id"] in say("thanks")["plan"]["memory_ids"]
    say("How do I harvest honey from my bees?")
    assert "Ana is deaf" in prompt(model)
    assert "Ana keeps bees" in prompt(model)
    memory.edit("ana", pinned["id"], "Ana is hard of hearing.")
    assert "is deaf" not in json.dumps(memory.export("ana"))  # "deaf" alone is hexadecimal.
    memory.forget("ana", pinned["id"])
    assert "hearing" not in json.dumps(memory.export("ana"))


def test_too_much_to_pin_is_refused(memory):
    for n in range(4):
        memory.add("ana", f"Fact {n}. " + "word " * 198)
    with pytest.raises(InputError, match="unpinned"):
        memory.add("ana", "word " * 199)
    with pytest.raises(InputError, match="characters"):
        memory.add("ana", " ")
    assert len(memory.list("ana")) == 4


def test_moods_go_by_the_persons_own_day(memory):
    said = {"2026-03-01T23:30:00-06:00": "My cat died", "2026-03-05T10:00:00Z": "I got the job!!"}
    memory.import_("ana", [{"role": "user", "content": c, "time": t} for t, c in said.items()])
    memory.consolidate("ana")
    sad, glad = memory.moods("ana")
    assert (sad["day"], sad["about"]) == ("2026-03-01", "My cat died")
    assert sad["wellbeing"] < 0 < glad["wellbeing"]
    assert memory.moods("ana", since=date(2026, 3, 2)) == [glad]
    with pytest.raises(InputError, match="not a date"):
        memory.moods("ana", since="lately")


def test_the_agents_of_maps_know_the_person(memory, model):
    told(memory, (30, "I am allergic to peanuts."))
    graph = create_maps_graph(model=model)
    out = graph.invoke({"messages": [("user", "Should I move?")]}, context={"user_id": "ana"})
    assert "peanuts" in prompt(model)
    assert "I am allergic to peanuts." in recalled(out)


DOT = "miss dot across the street minds my kid when I work nights, she's 78"
HIP = "my neighbor broke her hip and is in rehab for weeks, I'm sick about it"


def note(message, quote, fact, **more):
    about = {"topic": "person", "importance": 2, "about": "Dot (neighbour)"}
    return {"messages": [message], "quote": quote, "fact": fact} | about | more


def writing(*answers, **settings):
    lines = [a if isinstance(a, Exception | str) else json.dumps({"facts": a}) for a in answers]
    return Memory(Settings(**settings), model=ScriptedChatModel(analyses=lines))


def test_a_capable_model_writes_facts_that_rest_on_their_words(say, model):
    memory = writing(
        [
            note(1, "Miss Dot, across the street", "Dot, 78, minds their kid on night shifts."),
            note(1, "she is a retired judge", "Dot was a judge."),
            note(1, "miss dot", "Dot is the sister of Gertrude."),
            note(7, "miss dot", "Dot is kind."),
            {"fact": "no form at all"},
        ],
        [note(1, "broke her hip", "Dot broke her hip.", replaces=[1])],
    )
    told(memory, (40, DOT))
    (first,) = memory.about("ana")["facts"]["person"]
    assert (first["author"], first["quote"]) == ("model", "miss dot across the street")
    told(memory, (10, HIP))
    assert facts(memory) == ["Dot broke her hip."]
    assert memory.consolidate("ana").read_by_model == 0
    assert memory.import_("bob", memory.export("ana")).added == 2
    assert memory.about("bob")["people"][0]["name"] == "Dot"


def test_erasing_a_message_erases_what_the_model_carried_out_of_it(home):
    memory = writing(
        [
            note(1, "miss dot", "Dot minds their kid."),
            note(2, "broke her hip", "Dot broke her hip."),
        ]
    )
    told(memory, (40, DOT, HIP))
    memory.forget("ana", memory.about("ana")["facts"]["person"][0]["id"])
    assert facts(memory) == [HIP]
    assert "dot" not in json.dumps(memory.export("ana")).lower()
    assert files_holding(home, "Dot broke") == []


def test_editing_a_models_fact_leaves_their_words():
    memory = writing([note(1, "miss dot", "Dot minds their dog.")])
    told(memory, (40, DOT))
    memory.edit("ana", memory.about("ana")["facts"]["person"][0]["id"], "Dot minds their kid.")
    assert facts(memory) == ["Dot minds their kid."]
    assert memory.list("ana", tier="episodic")[0]["text"] == DOT


def test_when_the_model_fails_the_readers_facts_stand_and_it_resumes():
    memory = writing(ConnectionError(), [note(1, "broke her hip", "Their neighbour broke a hip.")])
    with pytest.raises(ModelError):
        told(memory, (10, HIP))
    assert facts(memory) == [HIP]
    assert memory.consolidate("ana").read_by_model == 1
    assert facts(memory) == ["Their neighbour broke a hip."]


@pytest.mark.parametrize("settings", [{"method": {"facts": "reader"}}, {"profile": "paper"}])
def test_the_model_can_be_kept_out_of_it(settings):
    memory = writing(ConnectionError(), **settings)
    told(memory, (10, HIP))
    assert facts(memory) == [HIP]


def test_what_is_forgotten_while_the_model_writes_stays_forgotten(memory):
    class Interrupted(ScriptedChatModel):
        def _next_line(self, messages):
            memory.forget_all("ana")
            return json.dumps({"facts": [note(1, "broke her hip", "Their neighbour broke a hip.")]})

    told(Memory(model=Interrupted()), (10, HIP))
    assert memory.list("ana") == []


def test_the_model_judges_anew_what_the_reader_took_for_outdated():
    memory = writing(
        [note(1, "live in Denver", "Lives in Denver.", about="")],
        [note(1, "moved to Portland", "Moved to Portland.", about="", replaces=[1])],
    )
    told(memory, (40, "I live in Denver"))
    told(memory, (10, "We moved to Portland"))
    assert facts(memory) == ["Moved to Portland."]


def test_news_in_the_form_of_a_question_is_remembered(small, say):
    say("Did I tell you I'm pregnant? Due in June")
    assert "pregnant" in str(recalled(say("When is the baby due again?")))


@pytest.mark.parametrize(
    ("message", "faulty"),
    [
        ("Will you tell anyone?", "Everything you say stays between us."),
        ("I went hiking", "My sister loves hiking too."),
        ("Do you remember my mother's name?", "You told me she is Beatrice Holloway."),
    ],
)
def test_a_small_model_may_not_make_things_up(small, say, model, message, faulty):
    say("My mum is called Ingrid")
    model.replies = [f"{faulty} Tell me more?"]
    assert faulty not in say(message)["reply"]
