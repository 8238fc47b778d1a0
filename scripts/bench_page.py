"""How long each screen of the page takes to open, with 60 messages stored and with 600.

    python scripts/bench_page.py LIVES.json FOLDER

The first life that has "more" is lived through as real turns, a thread a day, with a scripted chat
model. FOLDER keeps the store, so only the first run is slow.
"""

import shutil
import socket
import sys
import time
from datetime import UTC, datetime
from itertools import groupby, product
from pathlib import Path
from statistics import median
from threading import Thread

import uvicorn
from langchain_core.messages import BaseMessage, HumanMessage
from playwright.sync_api import Page, sync_playwright

from mosaic import Memory, Settings
from mosaic.evals.lives.data import Life, read_lives
from mosaic.graph.build import build
from mosaic.memory.store import tokens
from mosaic.runtime.agent import Agent
from mosaic.server import create_app
from mosaic.server.access import thread_of
from mosaic.testing import ScriptedChatModel

ROUNDS = 15
WHEN_READY = """async (ready) => {
    do await new Promise(requestAnimationFrame); while (!document.querySelector(ready));
    return performance.now();
}"""
REPLY = "That sounds like **a lot** to carry. Two things stand out:\n\n- the day\n- the night"


def live(user: str, life: Life, settings: Settings) -> None:
    now = datetime.now(UTC)
    agent = Agent(settings, ScriptedChatModel(replies=[REPLY]))
    graph = build(agent).compile()
    for day, said in groupby(life.messages, lambda message: message.time(now).date()):
        thread: list[BaseMessage] = []
        config = {"configurable": {"thread_id": thread_of(user, str(day))}}
        for message in said:
            agent.clock = lambda message=message: message.time(now)
            asked = {"messages": [*thread, HumanMessage(message.content)]}
            thread = graph.invoke(asked, config, context={"user_id": user})["messages"]


def screens(memory: Memory, user: str) -> dict[str, tuple[str, str]]:
    """Each one's address, and what is in view once it is ready."""
    last = memory.conversations(user, 1)[0]["turn"]
    return {
        "New conversation": ("#/", "body:has(#conversations a) #welcome:not([hidden])"),
        "A conversation": (f"#/said/{last}", ".turn .reply"),
        "Why this reply": (f"#/said/{last}?why={last}", "#why[aria-busy=false] h3"),
        "About you": ("#/about", "body:has(#known .memory) #mood .day"),
        "Perspectives": ("#/perspectives", "#agents input"),
    }


def by_loading(page: Page, url: str, ready: str) -> float:
    page.goto("about:blank")
    page.goto(url, wait_until="commit")
    return page.evaluate(WHEN_READY, ready)


def by_a_link(page: Page, url: str, ready: str) -> float:
    elsewhere = "#/" if url.endswith("#/perspectives") else "#/perspectives"
    page.evaluate("address => location.hash = address", elsewhere)
    page.wait_for_timeout(400)
    started = page.evaluate("url => (location = url, performance.now())", url)
    return page.evaluate(WHEN_READY, ready) - started


def main(lives: Path, folder: Path) -> None:
    settings = Settings(home=folder, model_class="small", consolidate_after=0)
    long = read_lives(lives, more=True)[0]
    short = next(life for life in read_lives(lives, more=False) if life.name == long.name)
    people = {str(len(life.messages)): life for life in (short, long)}
    memory = Memory(settings)
    for user, life in people.items():
        if not memory.conversations(user):
            live(user, life, settings)
            memory.consolidate(user)
    app = create_app(settings, model=ScriptedChatModel())
    listener = socket.create_server(("127.0.0.1", 0))
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    server = uvicorn.Server(uvicorn.Config(app, log_level="warning"))
    Thread(target=server.run, args=[[listener]], daemon=True).start()
    url = f"http://127.0.0.1:{listener.getsockname()[1]}/"
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        pages = {user: browser.new_page() for user in people}
        for user, page in pages.items():
            page.goto(f"{url}#token={tokens.issue(app.state.backend.store, user)}")
        time.sleep(30)  # while the server loads its encoders
        places = {user: screens(memory, user) for user in people}
        for name, opened in product(places[next(iter(people))], (by_loading, by_a_link)):
            times: dict[str, list[float]] = {user: [] for user in people}
            for _ in range(ROUNDS):
                for user, page in pages.items():
                    address, ready = places[user][name]
                    times[user].append(opened(page, url + address, ready))
            few, many = map(median, times.values())
            print(
                f"{name:<18}{opened.__name__:<12}{few:6.0f} ms{many:6.0f} ms{many / few:6.2f} times"
            )


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:3]))
