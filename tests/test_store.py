import json
import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import count, takewhile
from pathlib import Path

import pytest

from mosaic import Memory, StoreError
from mosaic.cli.render import reasons
from mosaic.memory.backend import Backend
from mosaic.memory.checking import faults
from mosaic.memory.conversation import person_key
from mosaic.memory.store import migrations, tokens
from mosaic.memory.store.folder import DataFolder
from scripts import kill_test
from tests.conftest import files_holding, recalled, texts

RELEASED = Path(__file__).with_name("released")  # written by the commit that released each format
OLD_FORMATS = range(1, migrations.format_version())
SAID = [("user", "My dog Biscuit died"), ("user", "I started learning the cello")]


def restore(home, version):
    home.mkdir()
    with closing(sqlite3.connect(home / "mosaic.db")) as raw:
        raw.executescript((RELEASED / f"format_{version}.sql").read_text())


def test_migrations_run_once_and_whole_and_a_newer_store_is_refused(memory, home, monkeypatch):
    memory.import_("ana", SAID)

    def add_column(connection):
        connection.exec_driver_sql("ALTER TABLE people ADD COLUMN nickname TEXT")

    released = migrations.MIGRATIONS
    with monkeypatch.context() as newer:
        newer.setattr(migrations, "MIGRATIONS", [*released, add_column, lambda _: 1 / 0])
        with pytest.raises(ZeroDivisionError):
            Memory().list("ana")
        newer.setattr(migrations, "MIGRATIONS", [*released, add_column, lambda _: None])
        assert len(texts(Memory())) == len(texts(Memory())) == 2
    with closing(sqlite3.connect(home / "mosaic.db")) as raw:
        assert raw.execute("SELECT version FROM format").fetchall() == [(len(released) + 3,)]
    with pytest.raises(StoreError, match="Upgrade"):
        Memory().list("ana")


@pytest.mark.parametrize("version", OLD_FORMATS)
def test_a_store_and_an_export_of_an_earlier_format_open_whole(say, memory, home, version):
    restore(home, version)
    require_whole(version, say, memory)


def require_whole(version, say, memory):
    exported = json.loads((RELEASED / f"format_{version}.json").read_text())
    now = memory.export("ana")
    for table in ("turns", "entries"):
        assert [old | new for old, new in zip(now[table], exported[table], strict=True)] == now[
            table
        ]
    assert memory.import_("bob", exported).added == 2
    assert "Biscuit" in reasons(memory.explain("bob"))
    assert "My dog Biscuit died" in recalled(say("I keep thinking about Biscuit"))
    for user in ("ana", "bob"):
        memory.consolidate(user)
        assert "My dog Biscuit died" in str(memory.about(user)["people"])
    assert tokens.holder_of(Backend().store, tokens.issue(Backend().store, "ana"))


def test_an_unusable_folder_names_the_setting(home):
    home.write_text("a file")
    with pytest.raises(StoreError, match="MOSAIC_HOME"):
        Memory().list("ana")


def test_people_talking_at_once_are_never_crossed(say, memory):
    jobs = [(f"user{n % 3}", f"I planted {n + 10} tulips") for n in range(9)]
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(lambda job: say(job[1], user=job[0]), jobs))
    for user in ("user0", "user1", "user2"):
        assert sorted(texts(memory, user)) == [text for who, text in jobs if who == user]


def test_two_processes_killed_at_random_lose_nothing(home):
    report = kill_test.run(home, kills=4)
    assert report["acknowledged"] > 0
    assert report["lost"] == report["unerased"] == report["unsearchable"] == 0


def test_a_memory_is_encoded_for_recall_only_once(say, monkeypatch):
    say("My dog Biscuit died")
    encoder, read = Backend().meaning, []
    encode = encoder._encode
    encoder.forget()
    monkeypatch.setattr(encoder, "_encode", lambda texts: read.extend(texts) or encode(texts))
    assert "My dog Biscuit died" in recalled(say("I keep thinking about Biscuit"))
    assert "I keep thinking about Biscuit" in read
    assert "My dog Biscuit died" not in read


def test_forgetting_succeeds_among_people_who_are_talking(say, memory, home):
    stop = threading.Event()

    def chat(user):
        for number in takewhile(lambda _: not stop.is_set(), count()):
            say(f"I planted {number} tulips", user=user)

    with ThreadPoolExecutor(3) as pool:
        chats = [pool.submit(chat, user) for user in ("bob", "cy", "dee")]
        try:
            for _ in range(5):
                say("My dog Zyxwort died")
                memory.forget_all("ana")
        finally:
            stop.set()
    assert [chat.exception() for chat in chats] == [None] * 3
    assert files_holding(home, "Zyxwort") == []


def test_forgetting_touches_nobody_elses_files_and_waits_for_nobody(memory, home):
    for user in ("ana", "bob"):
        memory.import_(user, SAID)

    def others():
        files = (f for f in home.rglob("*") if f.is_file() and person_key("ana") not in str(f))
        return {file: file.read_bytes() for file in files}

    with Backend().store.open(person_key("bob")):
        before = others()
        memory.forget("ana", memory.list("ana")[0]["id"])
        assert others() == before


def test_one_persons_damaged_file_is_an_error_for_them_alone(say, memory, home):
    for user in ("ana", "bob"):
        memory.import_(user, SAID)
    (home / "people" / f"{person_key('ana')}.db").write_bytes(b"x" * 5000)
    with pytest.raises(StoreError, match="not a database"):
        memory.list("ana")
    assert SAID[0][1] in recalled(say("I keep thinking about Biscuit", user="bob"))
    ((mended, fault),) = faults(Backend().store, repair=True)
    assert not mended
    assert person_key("ana") in fault


def test_an_interrupted_move_to_a_file_a_person_is_done_again(home, monkeypatch):
    restore(home, 5)
    with monkeypatch.context() as broken:
        broken.setattr(DataFolder, "_move_checkpoints", lambda *_: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            Memory().list("ana")
    assert texts(Memory()) == ["My dog Biscuit died", "I miss my dog"]
    assert "mosaic.db" not in files_holding(home, "Biscuit")


@pytest.mark.parametrize("version", OLD_FORMATS)
def test_forgetting_reaches_the_replies_of_an_earlier_format(memory, home, version):
    restore(home, version)
    told = [m["id"] for m in memory.list("ana", tier="episodic") if "Biscuit" in m["text"]]
    memory.forget("ana", *told)
    assert files_holding(home, "Biscuit") == []
