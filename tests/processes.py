"""Real servers on free loopback ports."""

import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import contextmanager
from pathlib import Path

import pytest
import uvicorn

BIN = Path(sys.executable).parent


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def program(name, *folders):
    found = shutil.which(name, path=os.pathsep.join([*map(str, folders), os.environ["PATH"]]))
    if not found:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not installed")
    return found


@contextmanager
def listening(port, *command, stop=signal.SIGKILL, **options):
    process = subprocess.Popen(list(map(str, command)), start_new_session=True, **options)
    try:
        for _ in range(1200):
            assert process.poll() is None
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", port)) == 0:
                    break
            time.sleep(0.1)
        yield process
    finally:
        if process.poll() is None:
            os.killpg(process.pid, stop)
        process.wait()


@contextmanager
def served(app, port=0):
    """The app's URL, served from a thread of this process."""
    with socket.create_server(("127.0.0.1", port)) as listener:
        server = uvicorn.Server(uvicorn.Config(app, log_level="warning"))
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        finally:
            server.should_exit = True
            thread.join()


@contextmanager
def postgres():
    folders = sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)
    initdb, server, ready = (
        program(name, *folders) for name in ("initdb", "postgres", "pg_isready")
    )
    who, port = {"user": "nobody"} if os.geteuid() == 0 else {}, free_port()  # it refuses root
    with tempfile.TemporaryDirectory() as data:
        if who:
            shutil.chown(data, **who)
        setup = [
            initdb,
            "-D",
            data,
            "-U",
            "mosaic",
            "-A",
            "trust",
            "-E",
            "UTF8",
            "--no-locale",
            "-N",
        ]
        subprocess.run(setup, check=True, capture_output=True, cwd=data, **who)
        command = [server, "-D", data, "-h", "127.0.0.1", "-p", port, "-k", data, "-F"]
        with listening(port, *command, stop=signal.SIGINT, cwd=data, **who):
            while subprocess.run(
                [ready, "-qh", "127.0.0.1", "-p", str(port)], check=False
            ).returncode:
                time.sleep(0.1)
            yield f"postgresql://mosaic@127.0.0.1:{port}/postgres"


@contextmanager
def chroma(folder):
    port = free_port()
    command = [BIN / "chroma", "run", "--path", folder, "--host", "127.0.0.1", "--port", port]
    with listening(port, *command, stdout=subprocess.DEVNULL):
        yield f"http://127.0.0.1:{port}"
