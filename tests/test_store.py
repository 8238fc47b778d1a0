import json
import shutil
import sqlite3
import stat
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import chromadb
import pytest

from mosaic import Memory, Settings, StoreError
from mosaic.cli.render import reasons
from mosaic.memory.backend import Backend
from mosaic.memory.conversation import person_key
from mosaic.memory.store import database, tokens
from scripts import kill_test
from tests.conftest import files_holding, recalled, texts

RELEASED = Path(__file__).with_name("released")  # written by the commit that released each format
SAID = [("user", "My dog Biscuit died"), ("user", "I started learning the cello")]


def test_chroma_holds_a_collection_a_tier_and_no_text(say, home):
    say("My dog Biscuit died")
    (folder,) = (home / "index").iterdir()
    assert files_holding(folder, "Biscuit") == []
    assert not any(path.stat().st_mode & (stat.S_IRWXG | stat.S_IRWXO) for path in home.rglob("*"))
    with closing(chromadb.PersistentClient(folder)) as client:
        counts = {collection.name: collection.count() for collection in client.list_collections()}
    assert counts == {"perceptual": 1, "semantic": 1, "episodic": 1}


def test_a_new_embedding_model_re_embeds(memory):
    memory.import_("ana", SAID)
    larger = Memory(Settings(embedding_model="sentence-transformers/all-mpnet-base-v2"))
    for reader in (larger, memory):
        assert reader.search("ana", "losing a pet")[0]["text"] == SAID[0][1]


@pytest.mark.parametrize(
    "damage", [shutil.rmtree, lambda f: (f / "chroma.sqlite3").write_text("x")]
)
def test_a_lost_index_is_rebuilt(memory, home, damage):
    memory.import_("ana", SAID)
    damage(next((home / "index").iterdir()))
    assert memory.search("ana", "losing a pet")[0]["text"] == SAID[0][1]


def test_migrations_run_once_and_whole_and_a_newer_store_is_refused(memory, home, monkeypatch):
    memory.import_("ana", SAID)

    def add_column(connection):
        connection.exec_driver_sql("ALTER TABLE people ADD COLUMN nickname TEXT")

    released = database.MIGRATIONS
    with monkeypatch.context() as newer:
        newer.setattr(database, "MIGRATIONS", [*released, add_column, lambda _: 1 / 0])
        with pytest.raises(ZeroDivisionError):
            Memory().list("ana")
        newer.setattr(database, "MIGRATIONS", [*released, add_column])
        assert len(texts(Memory())) == len(texts(Memory())) == 2
    with closing(sqlite3.connect(home / "mosaic.db")) as raw:
        assert raw.execute("SELECT version FROM format").fetchall() == [(len(released) + 2,)]
    with pytest.raises(StoreError, match="Upgrade"):
        Memory().list("ana")


@pytest.mark.parametrize("version", range(1, database.format_version()))
def test_a_store_and_an_export_of_an_earlier_format_open_whole(say, memory, home, version):
    home.mkdir()
    with closing(sqlite3.connect(home / "mosaic.db")) as raw:
        raw.executescript((RELEASED / f"format_{version}.sql").read_text())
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
        assert memory.consolidate(user).read == 2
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


@pytest.mark.parametrize("next_use", ["their own", "another's forgetting"])
def test_the_unused_rows_of_an_index_hold_nothing(memory, home, next_use):
    memory.import_("ana", SAID)
    (rows, *_) = (home / "index").rglob("data_level0.bin")
    with rows.open("r+b") as stray:
        stray.seek(-100, 2)
        stray.write(b"Zyxwort")
    memory.list("ana") if next_use == "their own" else memory.forget_all("bob")
    assert files_holding(home, "Zyxwort") == []
    assert memory.search("ana", "losing a pet")[0]["text"] == SAID[0][1]


@pytest.mark.parametrize("header", ["whole", "cut off"])
def test_an_index_that_was_saved_many_times_finds_every_vector(memory, home, header):
    planted = [f"I planted {number} tulips" for number in range(100, 260)]
    for start in range(0, len(planted), 20):
        memory.import_("ana", [("user", text) for text in planted[start : start + 20]])
    if header == "cut off":
        for file in (home / "index").rglob("header.bin"):
            file.write_bytes(b"")
    backend = Backend()
    with backend.store.open(person_key("ana")) as store:
        for entry in store.find():
            nearest = store.nearest("episodic", backend.embedder([entry.text])[0], 3)
            assert nearest[entry.id] == pytest.approx(1, abs=0.001)


def test_a_memory_is_encoded_for_recall_only_once(say, monkeypatch):
    say("My dog Biscuit died")
    encoder, read = Backend().meaning, []
    encode = encoder._encode
    encoder.forget()
    monkeypatch.setattr(encoder, "_encode", lambda texts: read.extend(texts) or encode(texts))
    assert "My dog Biscuit died" in recalled(say("I keep thinking about Biscuit"))
    assert "I keep thinking about Biscuit" in read
    assert "My dog Biscuit died" not in read
