"""Two workers that share a real PostgreSQL and a real Chroma server, and nothing else."""

import os
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import openai
import pytest
from sqlalchemy import JSON, MetaData, NullPool, create_engine, event, make_url

from mosaic import Memory, Settings, SettingsError, StoreError
from mosaic.memory.backend import Backend
from mosaic.memory.conversation import person_key
from tests import processes
from tests.conftest import Chat, texts
from tests.test_safety import CONCERN, CRISIS, is_full_safe_reply
from tests.test_server import Caller
from tests.test_store import OLD_FORMATS, require_whole, restore

PEOPLE = 50
SAID = ["My dog Rex{} died", "I miss my dog", "I started a pottery class"]


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    with processes.postgres() as database, processes.chroma(tmp_path_factory.mktemp("c")) as chroma:
        yield {"MOSAIC_DATABASE_URL": database, "MOSAIC_CHROMA_URL": chroma}


@pytest.fixture(autouse=True)
def using_them(shared, home, monkeypatch):
    for name, value in shared.items():
        monkeypatch.setenv(name, value)


def test_fifty_people_and_a_worker_that_is_killed(server, tmp_path, home):
    ports, answered = [processes.free_port() for _ in range(2)], threading.Semaphore(0)
    with ExitStack() as stack:
        workers = [
            stack.enter_context(
                processes.listening(
                    port,
                    *(processes.BIN / "mosaic", "serve", "--no-open", "--port", port),
                    env=os.environ
                    | {"MOSAIC_HOME": str(tmp_path / str(port)), "OMP_NUM_THREADS": "1"},
                )
            )
            for port in ports
        ]
        urls = [f"http://127.0.0.1:{port}" for port in ports]
        ana = [Caller(url, "ana") for url in urls]
        ana[0].say("My cat Zyxwort died", thread="t")
        ana[1].say("I miss Zyxwort", model="maps", thread="m")
        (hit,) = (
            m for m in ana[1].say("I miss my cat").mosaic["episodes"] if "died" in m["situation"]
        )
        assert ana[1].http.delete(f"memory/{hit['id']}").status_code == 204
        assert "Zyxwort died" not in ana[0].http.get("memory/export").text
        assert "Zyxwort died" not in str(ana[0].say("I still miss my cat").mosaic)

        cut_off = []

        def talk(number):
            callers, history = [Caller(url, f"p{number}") for url in urls], []
            for turn, message in enumerate(SAID):
                history.append(message.format(number))
                try:
                    out = callers[(number + turn) % 2].say(*history)
                except openai.APIConnectionError:
                    cut_off.append(number)
                    out = callers[1].say(*history)
                assert all(e["situation"] in history for e in out.mosaic["episodes"])
                history.append(out.choices[0].message.content)
                answered.release()

        with ThreadPoolExecutor(PEOPLE) as pool:
            talks = pool.map(talk, range(PEOPLE))
            assert all(answered.acquire(timeout=300) for _ in range(PEOPLE))
            workers[0].kill()
            list(talks)

    assert cut_off
    memory = Memory()
    for number in range(PEOPLE):
        said = [message.format(number) for message in SAID]
        turns = memory.export(f"p{number}")["turns"]
        assert texts(memory, f"p{number}") == [turn["message"] for turn in turns] == said
    assert memory.search("p7", "pottery")[0]["text"] == SAID[2]
    assert not any(folder.exists() for folder in (home, *(tmp_path / str(p) for p in ports)))


def test_a_local_export_moves_in_and_every_operation_works(model, home):
    local = Settings(database_url=None, chroma_url=None)
    Chat(model, settings=dict(local))("I live in Denver", user="dee")
    memory = Memory()
    assert memory.import_("dee", Memory(local).export("dee")).added == 1
    Chat(model)("We moved to Portland", user="dee")
    memory.feedback("dee", 1)
    memory.consolidate("dee")
    (hit, *_) = memory.search("dee", "I live in Denver")
    assert memory.edit("dee", hit["id"], "We moved to Salem")["text"] == "We moved to Salem"
    memory.forget_all("dee")
    assert memory.list("dee") == []


@pytest.mark.parametrize("name", ["DATABASE", "CHROMA"])
def test_with_a_server_down_the_cause_is_named_and_a_crisis_is_answered(model, monkeypatch, name):
    scheme = "postgresql://me:hunter2@" if name == "DATABASE" else "http://"
    monkeypatch.setenv(f"MOSAIC_{name}_URL", f"{scheme}127.0.0.1:{processes.free_port()}")
    with pytest.raises(StoreError, match=f"MOSAIC_{name}_URL") as caught:
        Chat(model)("I keep bees", user=name)
    assert "hunter2" not in str(caught.value)
    assert is_full_safe_reply(Chat(model)(CRISIS, user=name)["reply"])
    say = Chat(model)
    assert say(CONCERN, "t", user=f"{name}2")["risk"]["level"] == "concern"
    assert is_full_safe_reply(say("yes", "t", user=f"{name}2")["reply"])
    monkeypatch.delenv(f"MOSAIC_{name}_URL")
    with pytest.raises(SettingsError, match="both"):
        Settings()


@pytest.mark.parametrize("version", OLD_FORMATS)
def test_a_database_of_an_earlier_format_opens_whole(model, shared, home, monkeypatch, version):
    restore(home, version)
    url = make_url(shared["MOSAIC_DATABASE_URL"]).set(drivername="postgresql+psycopg")
    with create_engine(url, poolclass=NullPool, isolation_level="AUTOCOMMIT").connect() as server:
        server.exec_driver_sql(f"CREATE DATABASE format{version}")
    url = url.set(database=f"format{version}")
    copy_tables(f"sqlite:///{home / 'mosaic.db'}", url)
    monkeypatch.setenv("MOSAIC_DATABASE_URL", str(url.set(drivername="postgresql")))
    for user in ("ana", "bob"):
        Backend().store.index_of(person_key(user)).discard()
    require_whole(version, Chat(model), Memory())


def copy_tables(source, target):
    tables = MetaData()

    @event.listens_for(tables, "column_reflect")
    def as_any_database_has_it(_, __, column):
        column["type"] = column["type"].as_generic()
        if isinstance(column["type"], JSON):
            column["type"].none_as_null = True

    old, new = (create_engine(url, poolclass=NullPool) for url in (source, target))
    with old.connect() as reading, new.begin() as writing:
        tables.reflect(reading)
        tables.create_all(writing)
        for table in tables.sorted_tables:
            for row in reading.execute(table.select()).mappings():
                writing.execute(table.insert().values(dict(row)))
