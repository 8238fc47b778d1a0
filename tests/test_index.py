"""The search index: it holds no text, and whatever happens to it, it is rebuilt."""

import shutil
import stat
from contextlib import closing

import chromadb
import pytest

from mosaic import Memory, Settings, StoreError
from mosaic.memory.backend import Backend
from mosaic.memory.conversation import person_key
from mosaic.memory.store import local_index
from tests.conftest import files_holding, recalled
from tests.test_cli import mosaic

LOSS = "My dog Biscuit died"
SAID = [("user", LOSS), *(("user", f"I planted {number} tulips") for number in range(100, 120))]
DAMAGE = {
    "truncated": lambda file: file.write_bytes(file.read_bytes()[: file.stat().st_size // 2]),
    "zeroed": lambda file: file.write_bytes(bytes(file.stat().st_size)),
    "removed": lambda file: file.unlink(),
}


@pytest.fixture
def index(memory, home):
    memory.import_("ana", SAID)
    return home / "index" / person_key("ana")


def test_chroma_holds_a_collection_a_tier_and_no_text(say, home):
    say(LOSS)
    (folder,) = (home / "index").iterdir()
    assert files_holding(folder, "Biscuit") == []
    assert not any(path.stat().st_mode & (stat.S_IRWXG | stat.S_IRWXO) for path in home.rglob("*"))
    with closing(chromadb.PersistentClient(folder)) as client:
        counts = {collection.name: collection.count() for collection in client.list_collections()}
    assert counts == {"perceptual": 1, "semantic": 1, "episodic": 1}


def test_a_new_embedding_model_re_embeds(memory):
    memory.import_("ana", SAID[:2])
    larger = Memory(Settings(embedding_model="sentence-transformers/all-mpnet-base-v2"))
    for reader in (larger, memory):
        assert reader.search("ana", "losing a pet")[0]["text"] == LOSS


@pytest.mark.parametrize("damage", DAMAGE)
def test_each_file_can_be_damaged(say, memory, index, damage):
    names = {file.name for file in index.rglob("*") if file.is_file()}
    assert {"header.bin", "data_level0.bin", "chroma.sqlite3"} <= names
    for name in sorted(names):
        for file in index.rglob(name):
            DAMAGE[damage](file)
        assert say(f"Today I tidied up {name}")["reply"]
        assert memory.search("ana", "losing a pet")[0]["text"] == LOSS


def test_a_lost_index_is_rebuilt(say, index):
    shutil.rmtree(index)
    assert LOSS in recalled(say("I keep thinking about Biscuit"))


def test_forgetting_goes_through_a_damaged_index(memory, index, home):
    DAMAGE["truncated"](next(index.rglob("data_level0.bin")))
    memory.forget("ana", memory.list("ana")[0]["id"])
    assert len(memory.export("ana")["turns"]) == len(memory.list("ana")) == len(SAID) - 1
    assert files_holding(home, "Biscuit") == []


@pytest.mark.usefixtures("server")
def test_doctor_finds_a_damaged_index_and_repairs_it(index):
    DAMAGE["truncated"](next(index.rglob("header.bin")))
    assert "needs rebuilding" in mosaic("doctor").stdout
    assert "is rebuilt" in mosaic("doctor --repair").stdout
    assert "search index" not in mosaic("doctor").stdout


def test_a_forgotten_vector_is_overwritten(memory, index):
    backend = Backend()
    vector = backend.embedder([LOSS])[0].astype("float32").tobytes()[:32]

    def holders():
        return [f.name for f in index.rglob("*") if f.is_file() and vector in f.read_bytes()]

    assert holders()
    memory.forget("ana", memory.list("ana")[0]["id"])
    assert holders() == []


def test_an_index_that_a_killed_process_left_open_goes_with_anyones_forgetting(memory, index, home):
    memory.import_("bob", SAID[:1])
    (home / "open" / index.name).touch()
    with next(index.rglob("data_level0.bin")).open("r+b") as stray:
        stray.seek(-100, 2)
        stray.write(b"Zyxwort")
    memory.forget_all("bob")
    assert files_holding(home, "Zyxwort") == []
    assert memory.search("ana", "losing a pet")[0]["text"] == LOSS


def test_files_of_another_layout_are_not_written_to(index):
    header = next(index.rglob("header.bin"))
    header.write_bytes(b"\x02" + header.read_bytes()[1:])
    before = header.with_name("data_level0.bin").read_bytes()
    with pytest.raises(StoreError, match="does not know"):
        local_index._blank_unused_rows(header)
    assert header.with_name("data_level0.bin").read_bytes() == before


def test_an_index_that_was_saved_many_times_finds_every_vector(memory):
    planted = [f"I planted {number} tulips" for number in range(100, 260)]
    for start in range(0, len(planted), 20):
        memory.import_("ana", [("user", text) for text in planted[start : start + 20]])
        memory.forget("ana", memory.list("ana")[-1]["id"])
    backend = Backend()
    with backend.store.open(person_key("ana")) as store:
        for entry in store.find():
            nearest = store.nearest("episodic", backend.embedder([entry.text])[0], 3)
            assert nearest[entry.id] == pytest.approx(1, abs=0.001)
