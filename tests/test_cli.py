import json
import subprocess
import sys
from pathlib import Path

import pytest
from typer.testing import CliRunner

from mosaic import InputError, Memory, Settings
from mosaic.cli.conversation import Conversation
from mosaic.cli.main import app
from tests.conftest import days_ago, files_holding, texts
from tests.model_server import REPLY
from tests.test_safety import CRISIS, is_full_safe_reply

MOSAIC = Path(sys.executable).with_name("mosaic")


def mosaic(command, *more, stdin=""):
    return CliRunner().invoke(app, [*command.split(), *more], stdin, catch_exceptions=False)


def lines(result):
    return [json.loads(line) for line in result.stdout.splitlines()]


def test_importing_and_help_load_nothing_heavy():
    code = (
        "import sys, mosaic; from mosaic.cli.main import app\n"
        "app(['--help'], standalone_mode=False)\n"
        "assert not {'torch', 'chromadb', 'langgraph', 'xllamacpp'} & set(sys.modules)\n"
        "mosaic.create_graph()\n"
        "assert not {'torch', 'xllamacpp'} & set(sys.modules)"
    )
    assert (
        b"chat"
        in subprocess.run([sys.executable, "-c", code], capture_output=True, check=True).stdout
    )


def test_a_wrong_setting_is_a_message_and_no_traceback(monkeypatch):
    monkeypatch.setenv("MOSAIC_PROFILE", "fast")
    done = subprocess.run([MOSAIC, "doctor"], capture_output=True, text=True, check=False)
    assert done.returncode == 1
    assert done.stderr.startswith("Wrong setting profile (MOSAIC_PROFILE)")


def test_chat_remembers_across_runs_and_explains_itself(server):
    first = mosaic("chat -u ana", stdin="My dog Biscuit died\n")
    assert first.stdout == f"{REPLY}\n"
    assert "talking with an AI" in first.stderr
    (record,) = lines(mosaic("chat -u ana --json", stdin="\nI miss my dog\n/why\n"))
    assert record["episodes"][0]["situation"] == "My dog Biscuit died"
    assert lines(mosaic("explain -u ana --json"))[0]["episodes"] == record["episodes"]
    assert "situation + " in mosaic("explain -u ana --turn 2").stdout


def test_a_named_thread_continues_and_is_refused_to_others(server):
    mosaic("chat -u ana --thread t", stdin="I planted tulips\n")
    mosaic("chat -u ana --thread t", stdin="ok\n")
    assert "tulips" in str(server.requests[-1])
    with pytest.raises(InputError, match="another person"):
        mosaic("chat -u bob --thread t", stdin="hello\n")


def test_with_the_server_down_the_chat_goes_on_and_a_crisis_is_answered(server, memory):
    server.fault = 503
    result = mosaic("chat -u ana", stdin=f"My cat is ill\n{CRISIS}\n")
    assert (result.exit_code, "HTTP 503" in result.stderr) == (1, True)
    assert is_full_safe_reply(result.stdout)
    assert "My cat is ill" in str(texts(memory))


def test_slash_commands(server, memory, home):
    script = "I keep bees\n/good\nI owe Zyxwort money\n/forget\n/incognito\nQuillon lied\n/memory\n"
    assert "I keep bees" in mosaic("chat -u ana", stdin=script).stdout
    (episode,) = memory.list("ana", tier="episodic")
    assert episode["outcome"] == "rated the reply helpful"
    assert files_holding(home, "Zyxwort") == files_holding(home, "Quillon") == []


def test_analyze_stores_nothing(home):
    glad, risky = lines(mosaic("analyze --json", stdin=f"I'm so proud of her!\n\n{CRISIS}\n"))
    assert (glad["perception"]["primary"], risky["risk"]["level"]) == ("proud", "crisis")
    assert not home.exists()


def test_the_memory_commands():
    Path("h.jsonl").write_text('{"role": "user", "content": "I keep \\u001b[2J bees", "id": 7}')
    assert lines(mosaic("memory import h.jsonl -u ana --json"))[0]["added"] == 1
    (hit,), none = lines(mosaic("memory search -u ana --json -k 3", stdin="bees\ntax forms\n"))
    assert (hit["source_ids"], none) == (["7"], [])
    assert "[2J bees" in (listed := mosaic("memory list -u ana").stdout)
    assert "\x1b" not in listed
    mosaic("memory edit -u ana", hit["id"], "I keep hens")
    mosaic("memory export out.json -u ana")
    assert Path("out.json").stat().st_mode & 0o077 == 0
    with pytest.raises(InputError, match="--yes"):
        mosaic("memory forget --all -u ana")
    mosaic("memory forget --all -u ana --yes")
    assert lines(mosaic("memory list -u ana --json")) == [[]]
    mosaic("memory import out.json -u ana")
    mosaic("memory consolidate -u ana")
    assert "I keep hens" in mosaic("memory search hens -u ana").stdout


def test_doctor_tries_the_server(server):
    assert "answers" in mosaic("doctor").stdout
    server.fault = 401
    result = mosaic("doctor")
    assert (result.exit_code, "MOSAIC_API_KEY" in result.stdout) == (1, True)


def test_add_about_follow_ups_and_moods(memory):
    memory.import_("ana", days_ago(2, "I'm terrified, my sister Lety has her surgery tomorrow."))
    memory.consolidate("ana")
    assert "(pinned)" in mosaic("memory add -u ana", "Ana keeps bees.").stdout
    about = mosaic("memory about -u ana").stdout
    assert "Ana keeps bees." in about
    assert "Lety, sister" in about
    assert "surgery" in mosaic("memory follow-ups -u ana").stdout
    assert "█│" in mosaic("memory moods -u ana").stdout
    assert lines(mosaic("memory moods -u ana --since 2999-01-01 --json")) == [[]]


def test_the_chat_speaks_first_once(server, memory, capsys):
    memory.import_("ana", days_ago(2, "I have a job interview tomorrow."))
    Memory(Settings().with_local_facts()).consolidate("ana")
    for thread in ("one", "two"):
        Conversation(Settings(), "ana", thread, incognito=False, as_json=False).open_visit()
    assert capsys.readouterr().out == f"mosaic › {REPLY}\n"
