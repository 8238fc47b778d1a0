"""Other apps' exports, in their real layouts. DECOY marks all that is not the person's words."""

import json
import zipfile
from datetime import UTC, datetime
from pathlib import Path

import pytest

from mosaic import InputError
from mosaic.memory.importers import downloads
from mosaic.memory.importers.downloads import history_in, read_download
from tests.conftest import files_holding, texts
from tests.test_cli import mosaic

EXPORTS = Path(__file__).with_name("exports")
CHATS = sorted(file.name for file in EXPORTS.iterdir() if file.name != "mem0.json")
SAID = [
    "my sister Inês moved to Porto",
    "i'm allergic to peanuts btw",
    "new job starts monday\nkind of dreading it",
]


def own(path, speaker=None, **options):
    return [m for m in history_in(read_download(path, **options), speaker) if m.role == "user"]


def zipped(path, files):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return path


def written(text, name="chat.txt"):
    Path(name).write_text(text, encoding="utf-8")
    return Path(name)


@pytest.mark.parametrize("name", CHATS)
def test_only_their_own_words_are_theirs_and_a_second_import_adds_nothing(name, memory, home):
    speaker = "Ana Reis" if "whatsapp" in name else None
    messages = own(EXPORTS / name, speaker)
    assert [message.content for message in messages] == SAID
    assert messages[0].time == datetime(2024, 4, 9, 18, 30, tzinfo=UTC)
    assert [message.time.day for message in messages] == [9, 10, 23]
    first, again = (memory.import_("ana", EXPORTS / name, speaker=speaker) for _ in range(2))
    assert (again.added, again.known) == (0, first.added)
    assert files_holding(home, "DECOY") == []


def test_mem0s_memories_become_facts_and_other_users_stay_out(memory, home):
    found = json.loads((EXPORTS / "mem0.json").read_text())
    found["results"].append({"id": "9", "memory": "Keeps DECOY goats", "user_id": "bo"})
    file = written(json.dumps(found), "all.json")
    with pytest.raises(InputError, match=r"several accounts: \['ana', 'bo'\]"):
        memory.import_("ana", file)
    assert memory.import_("ana", file, speaker="ana").added == 3
    assert memory.import_("ana", file, speaker="ana").known == 3
    (allergy,) = memory.about("ana")["facts"]["health"]
    assert (allergy["text"], allergy["time"][:10]) == ("Is allergic to peanuts", "2024-04-10")
    memory.forget("ana", allergy["id"])
    assert memory.import_("ana", file, speaker="ana").forgotten == 1
    assert files_holding(home, "DECOY") == files_holding(home, "peanuts") == []


def test_what_openmemory_deleted_stays_deleted(memory, tmp_path):
    held = [{"content": "Has a cat", "state": "active"}, {"content": "Smokes", "state": "deleted"}]
    export = {"memories.json": json.dumps({"user": {}, "memories": held}), "memories.jsonl.gz": "x"}
    memory.import_("ana", zipped(tmp_path / "export.zip", export))
    assert texts(memory, tier="semantic") == ["Has a cat"]


def test_a_download_in_parts_is_described_after_one_command(tmp_path, memory):
    first, second = json.loads((EXPORTS / "chatgpt.json").read_text())
    files = {
        "conversations-000.json": json.dumps([second, first]),
        "conversations-001.json": json.dumps([first | {"id": "a branch of it"}]),
        "__MACOSX/._conversations-000.json": b"\0\5",
        "user.json": '{"email": "ana@example.org"}',
        "file-1.png": b"\x89PNG",
    }
    download = zipped(tmp_path / "3f9a", files)
    assert [message.content for message in own(download)] == SAID
    zipfile.ZipFile(download).extractall(tmp_path / "unpacked")
    assert own(tmp_path / "unpacked") == own(download)
    mosaic("memory", "import", str(download), "-u", "ana")
    assert "peanuts" in memory.about("ana")["facts"]["health"][0]["text"]


def test_a_huge_paste_is_kept_in_parts():
    paste = {"sender": "human", "text": "word " * 30_000, "uuid": "1"}
    parts = own(written(json.dumps([{"chat_messages": [paste]}]), "conversations.json"))
    assert sum(len(part.content.split()) for part in parts) == 30_000


@pytest.mark.parametrize(
    "header",
    [
        "23.05.25, 18:12 - ",
        "23/05/2025 18:12 - ",
        "5/23/25, 6:12\u202fPM - ",
        "23-05-2025, 06.12 PM - ",
        "23.5.2025 klo 18.12 - ",
        "2025-05-23, 6:12 p.m. - ",
        "\u200e[23/5/25, 6:12:00\xa0p.\xa0m.] ",
        "[2025/5/23 下午6:12:00] ",
        "23.05.25 18.12.00: ",
    ],
)
def test_whatsapp_in_any_phones_spelling(header):
    (message,) = own(written(f"{header}~\u202fAna: note: i <3 you"))
    assert (message.name, message.content) == ("Ana", "note: i <3 you")
    assert message.time == datetime(2025, 5, 23, 18, 12, tzinfo=UTC)


def test_whatsapps_order_of_day_and_month_is_the_files():
    def months(*dates, **options):
        chat = "".join(f"{date}, 18:30 - Ana: still here\n" for date in dates)
        return [message.time.month for message in own(written(chat), **options)]

    assert months("9/4/23", "13/4/23") == months("9/4/23", "10/4/23") == [4, 4]
    assert months("9/4/23", "9/13/23") == months("9/4/23", "9/5/23") == [9, 9]
    assert months("9/4/23", "2/5/23") == [4, 5]
    with pytest.raises(InputError, match="--day-first"):
        months("9/4/23")
    assert months("9/4/23", day_first=False) == [9]
    with pytest.raises(InputError, match="not all real"):
        months("13/4/23", "4/14/23")


def test_where_an_export_does_not_say_who_the_person_is_it_is_asked():
    group = json.loads((EXPORTS / "telegram.json").read_text()) | {"type": "private_group"}
    for file in (EXPORTS / "whatsapp_ios.txt", written(json.dumps(group), "result.json")):
        with pytest.raises(InputError, match=r"Several people.*Ana Reis.*Bo"):
            own(file)
        assert [message.content for message in own(file, "Ana Reis")] == SAID


def test_a_bad_download_names_its_fault(tmp_path, monkeypatch):
    whole = zipped(tmp_path / "whole.zip", {"conversations.json": " " * 2000})
    (tmp_path / "cut.zip").write_bytes(whole.read_bytes()[:60])
    monkeypatch.setattr(downloads, "MAX_FILE_BYTES", 1000)
    faults = {
        whole: "Split it",
        tmp_path / "cut.zip": "cannot be unpacked",
        zipped(tmp_path / "html.zip", {"messages.html": "<p>"}): "export JSON, not HTML",
        written('[{"mapping": {"a": {"message": {"content": {}}}}}]', "a.json"): "author",
        written('[{"chat_messages": [3]}]', "b.json"): "not in the expected format",
    }
    for file, fault in faults.items():
        with pytest.raises(InputError, match=fault):
            own(file)
