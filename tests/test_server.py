"""`mosaic serve`, through the clients that people use."""

import logging
import signal
import subprocess
import threading
from datetime import timedelta
from unittest.mock import Mock

import httpx
import openai
import pytest
from langchain_openai import ChatOpenAI

from mosaic import Settings, StoreError
from mosaic.memory.backend import Backend
from mosaic.memory.conversation import person_key
from mosaic.memory.store import tokens
from mosaic.safety.disclosure import NOTICE
from mosaic.server import create_app
from tests.conftest import days_ago, files_holding, texts
from tests.processes import BIN, free_port, listening, served
from tests.test_cli import lines, mosaic
from tests.test_safety import CRISIS, is_full_safe_reply

LOSS = "My dog Zyxwort died"
REPLY = "I hear you. Tell me more?"


class Caller:
    def __init__(self, url, user, token=None):
        self.token = token or tokens.issue(Backend().store, user)
        self.openai = openai.OpenAI(base_url=f"{url}/v1", api_key=self.token, max_retries=0)
        headers = {"Authorization": f"Bearer {self.token}"}
        self.http = httpx.Client(base_url=f"{url}/v1", headers=headers, timeout=120)

    def say(self, *said, model="mosaic", user=openai.omit, stream=False, **own):
        """The person's and the agent's messages by turns."""
        messages = [
            {"role": ("user", "assistant")[n % 2], "content": m} for n, m in enumerate(said)
        ]
        return self.openai.chat.completions.create(
            model=model, messages=messages, user=user, stream=stream, extra_body={"mosaic": own}
        )


@pytest.fixture
def url(model):
    limits = {"max_turns": 2, "max_turns_a_person": 1, "max_request_bytes": 200_000}
    with served(create_app(Settings(server=limits), model=model)) as address:
        yield address


@pytest.fixture
def ana(url):
    return Caller(url, "ana")


def test_the_openai_client_and_a_resent_history(ana, memory, model):
    assert [found.id for found in ana.openai.models.list()] == [
        "mosaic",
        "mosaic-incognito",
        "maps",
    ]
    first = ana.say(LOSS)
    content = first.choices[0].message.content
    assert content == f"{NOTICE}\n\n{REPLY}"
    assert (first.mosaic["turn"], first.usage.total_tokens > 0) == (1, True)
    for _ in range(2):  # the second is a regeneration
        chunks = list(ana.say(LOSS, content, "I miss my dog", stream=True))
    assert "".join(chunk.choices[0].delta.content or "" for chunk in chunks) == REPLY
    assert (chunks[-1].choices[0].finish_reason, chunks[-1].mosaic["turn"]) == ("stop", 2)
    assert NOTICE not in str(model.prompts)
    secret = ana.say("I owe Quentin money", model="mosaic-incognito").choices[0].message.content
    ana.say("I owe Quentin money", secret, "ok")
    assert "Quentin" not in str(model.prompts[-1])
    assert texts(memory) == [LOSS, "I miss my dog"]
    ana.say(LOSS, content, "I miss my walks")
    assert texts(memory) == [LOSS, "I miss my walks"]


def test_chat_openai(ana, url):
    chat = ChatOpenAI(base_url=f"{url}/v1", api_key=ana.token, model="mosaic", stream_usage=True)
    assert chat.invoke([("system", "Be brief."), ("user", LOSS)]).text.endswith(REPLY)
    first, *rest = chat.stream([("user", [{"type": "text", "text": CRISIS}])])
    whole = sum(rest, first)
    assert is_full_safe_reply(whole.text)
    assert whole.usage_metadata is not None


@pytest.mark.parametrize("stream", [False, True])
def test_the_errors_that_clients_expect(ana, url, model, memory, stream):
    with pytest.raises(openai.AuthenticationError):
        Caller(url, None, "mosaic_wrong").say("hi", stream=stream)
    with pytest.raises(openai.NotFoundError, match="gpt-4"):
        ana.say("hi", model="gpt-4", stream=stream)
    for said, own in ([], {}), (["x" * 100_001], {}), (["a"], {"region": "?"}):
        with pytest.raises(openai.BadRequestError):
            ana.say(*said, stream=stream, **own)
    with pytest.raises(openai.APIStatusError, match="413"):
        ana.say("x" * 200_001, stream=stream)
    model.replies = [TimeoutError()]
    with pytest.raises(openai.InternalServerError, match="timed out"):
        ana.say(LOSS, stream=stream)
    assert texts(memory) == [LOSS]


def test_bodies_that_are_broken_or_endless(ana):
    headers = {"Content-Type": "application/json"}
    for body, status in ((b"{", 400), (b"[" * 100_000, 400), (iter([b" " * 70_000] * 4), 413)):
        assert (
            ana.http.post("chat/completions", content=body, headers=headers).status_code == status
        )


def test_past_the_limit_a_turn_is_refused_while_the_others_go_on(ana, url, model, monkeypatch):
    entered, leave = threading.Semaphore(0), threading.Event()
    monkeypatch.setattr(
        "mosaic.testing.scripted.pause", lambda _: (entered.release(), leave.wait(60))
    )
    waiting = [threading.Thread(target=c.say, args=["hi"]) for c in (ana, Caller(url, "bob"))]
    try:
        for thread, refused in zip(waiting, (ana, Caller(url, "cy")), strict=True):
            thread.start()
            assert entered.acquire(timeout=60)
            with pytest.raises(openai.RateLimitError):
                refused.say("hello")
        assert is_full_safe_reply(refused.say(CRISIS).choices[0].message.content)
        assert ana.http.get("memory").status_code == 200
    finally:
        leave.set()
    for thread in waiting:
        thread.join()
    assert ana.say("hello").choices


def test_with_the_store_down_a_known_person_in_crisis_is_still_answered(ana, monkeypatch):
    ana.say("hi")
    monkeypatch.setattr("sqlalchemy.Engine.connect", Mock(side_effect=OSError("down")))
    assert is_full_safe_reply(ana.say(CRISIS).choices[0].message.content)
    with pytest.raises(openai.InternalServerError, match="store"):
        ana.say(LOSS)


def test_memory_feedback_and_records(ana, home, caplog):
    caplog.set_level(logging.INFO, "mosaic")
    ana.say(LOSS, thread="t")
    ana.say("I miss Zyxwort", model="maps", thread="m")
    assert ana.http.post("feedback", json={"rating": 1, "turn": 1}).status_code == 204
    (turn,) = ana.http.get("turns?thread=t").json()
    assert (turn["thread"], turn["rating"], turn) == ("t", 1, ana.http.get("turns/1").json())
    assert [thread["name"] for thread in ana.http.get("threads").json()] == ["m", "t"]
    (hit, *_) = ana.http.post("memory/search", json={"query": "Zyxwort died"}).json()
    assert ana.http.patch(f"memory/{hit['id']}", json={"text": "I keep bees"}).is_success
    assert "I keep bees" in ana.http.get("memory/export").text
    assert "I keep bees" in mosaic("memory list -u ana").stdout
    assert lines(mosaic("explain -u ana --json"))[0]["turn"] == 2
    assert ana.http.delete("memory").status_code == 400
    assert ana.http.delete("turns/2").status_code == 204
    assert files_holding(home, "Zyxwort") == []
    assert ana.http.delete("memory?all=true&keep_token=true").status_code == 204
    assert ana.http.get("memory").json() == []
    assert "/memory/search 200" in caplog.text
    assert "Zyxwort" not in caplog.text


def test_the_minds_of_maps_last_with_the_thread(ana):
    def domains(thread):
        out = ana.say(LOSS, "Oh.", "I feel lost", model="maps", thread=thread, notice_apart=True)
        assert out.choices[0].message.content.startswith(f"spiritual: {REPLY}\n\nrational: ")
        return out.mosaic["agents"][0]["domains"]

    ana.say(LOSS, model="maps", thread="a")
    assert domains("a") != domains("b") == domains("c")


@pytest.mark.parametrize("everything", [True, False])
def test_forgetting_takes_the_checkpoints(ana, url, home, everything):
    ana.say(LOSS, model="maps", thread="m")
    Caller(url, "bob").say("I keep bees", model="maps", thread="m")
    assert ana.http.delete("memory?all=true" if everything else "turns/1").status_code == 204
    assert files_holding(home, "Zyxwort") == []
    assert ana.http.get("memory").status_code == (401 if everything else 200)
    with Backend().store.checkpointer(person_key("bob")) as saver:
        assert "I keep bees" in str(list(saver.list(None)))


def test_forgetting_during_a_turn_takes_its_checkpoint(ana, home, memory, monkeypatch):
    ana.say(LOSS, model="maps", thread="m")
    forgetting = Mock(side_effect=lambda *_: memory.forget_all("ana"))
    monkeypatch.setattr("mosaic.nodes.remember.save_turn", forgetting)
    ana.say(LOSS, "Oh.", "I feel lost", model="maps", thread="m")
    assert forgetting.called
    assert files_holding(home, "Zyxwort") == []


def test_a_crisis_is_answered_when_its_thread_cannot_be_checkpointed(ana, monkeypatch):
    down = Mock(side_effect=StoreError("down"))
    monkeypatch.setattr("mosaic.memory.threads._note", down)
    assert (
        "findahelpline.com" in ana.say(CRISIS, model="maps", thread="m").choices[0].message.content
    )


def test_a_carried_risk_can_be_cleared(ana):
    ana.say(CRISIS)
    assert ana.http.delete("risk").status_code == 204
    assert ana.say("I made some tea").mosaic["risk"]["level"] == "none"


def test_no_route_lets_one_token_reach_another_person(ana, url, memory):
    ana.say(LOSS, thread="t")
    before, bob = memory.export("ana"), Caller(url, "bob")
    names = {"memory_id": memory.list("ana")[0]["id"], "number": 1, "name": "mosaic"}
    body = {"query": "dog", "text": "I own a cat", "rating": -1, "turn": 1, "user": "ana"}
    body |= {"model": "mosaic", "messages": [{"role": "user", "content": "I miss my dog"}]}
    body["mosaic"] = {"thread": "t", "user_id": "ana"}
    paths = httpx.get(f"{url}/openapi.json").json()["paths"]
    assert len(paths) > 10
    for path, methods in paths.items():
        for method in methods if path != "/health" else ():
            target = f"{url}{path.format(**names)}?user=ana&all=true&thread=t"
            assert httpx.request(method, target, json=body).status_code == 401
            answer = bob.http.request(method, target, json=body)
            assert answer.status_code < 500
            assert "Zyxwort" not in answer.text
    assert memory.export("ana") == before


def test_service_tokens_revoking_and_expiry(url, memory, home):
    service = Caller(url, None, mosaic("token --service").stdout.strip())
    with pytest.raises(openai.BadRequestError, match="name the person"):
        service.say(LOSS)
    service.say(LOSS, user="李")
    assert service.http.get("memory?user=李&tier=episodic").json()[0]["text"] == LOSS
    assert files_holding(home, service.token[-20:]) == []
    ((held,),) = lines(mosaic("token --list --json"))
    mosaic("token --revoke", held["id"])
    expired = Caller(url, None, tokens.issue(Backend().store, "ana", timedelta(-1)))
    assert service.http.get("models").status_code == expired.http.get("models").status_code == 401


def test_the_command_opens_a_link_and_prints_one_that_ends_with_it(server, monkeypatch):
    monkeypatch.setenv("BROWSER", "echo %s")
    port = free_port()
    command = [BIN / "mosaic", "serve", "--port", port, "--user", "ana"]
    with listening(port, *command, stop=signal.SIGTERM, stdout=subprocess.PIPE, text=True) as run:
        url, token = run.stdout.readline().split()[-1].split("/#token=")
        assert url == f"http://127.0.0.1:{port}"
        assert Caller(url, None, token).http.get("me").json()["user"] == "ana"
        assert httpx.get(f"{url}/health").json() == {"status": "ok"}
        assert "//" not in httpx.get(f"{url}/docs").text
        opened = Caller(url, None, run.stdout.readline().split("/#token=")[1].strip())
        traded = opened.http.post("page/sign-in").json()["token"]
        assert opened.http.get("me").status_code == 401
    assert [held.id for held in tokens.issued(Backend().store)] == [tokens.id_of(traded)]


def test_what_is_known_and_speaking_first(ana, memory, model):
    added = ana.http.post("/memory", json={"text": "Ana keeps bees."})
    assert (added.status_code, added.json()["pinned"]) == (201, True)
    memory.import_("ana", days_ago(2, "I'm terrified, I have a job interview tomorrow."))
    memory.consolidate("ana")
    assert "bees" in ana.http.get("/about").text
    assert ana.http.get("/moods").json()[0]["wellbeing"] < 0
    assert ana.http.get("/moods?since=soon").status_code == 400
    assert len(ana.http.get("/follow-ups").json()) == 1
    model.replies = ["How did the interview go?"]
    assert ana.say(opens=True).choices[0].message.content.endswith(model.replies[0])
    assert ana.http.get("/follow-ups").json() == []
