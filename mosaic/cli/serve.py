"""`mosaic serve` and `mosaic token`."""

import getpass
import os
import signal
import socket
import sys
import webbrowser
from contextlib import suppress
from datetime import timedelta
from ipaddress import ip_address
from threading import Thread
from typing import Annotated

import typer

from mosaic.cli.terminal import AsJson, aside, emit, load_settings, say, tabulate
from mosaic.errors import InputError


def serve(
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes a free one.")] = 8000,
    user: Annotated[
        str | None, typer.Option("--user", "-u", help="Whom the link signs in.", show_default="you")
    ] = None,
    opens: Annotated[
        bool, typer.Option("--open/--no-open", help="Open the page in your browser.")
    ] = True,
) -> None:
    """Serve the page and an OpenAI-compatible API."""
    settings = load_settings()
    import uvicorn

    from mosaic.server import create_app

    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        raise InputError(f"Cannot listen on {host}:{port}: {error.strerror}.") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    address, port = listener.getsockname()[:2]
    url = f"http://{f'[{host}]' if ':' in host else host}:{port}"
    app = create_app(settings)
    links = app.state.links
    if ip_address(address).is_loopback:
        user = user or getpass.getuser()
        # A browser sends no fragment, so the token reaches no log.
        say(f"Open {url}/#token={links.issue(user)}")
        if opens and _has_a_desktop():  # a browser named in BROWSER can block until it is closed
            link = f"{url}/#token={links.issue(user, single_use=True)}"
            Thread(target=webbrowser.open, args=[link], daemon=True).start()
    else:  # a worker's output goes to a log, where no token belongs
        aside(f"Serving {url}. Put TLS in front of it.")
    config = uvicorn.Config(
        app,
        access_log=False,
        log_level="warning",
        server_header=False,
        # Longer than clients and proxies keep an idle connection, or a request meets its closing.
        timeout_keep_alive=75,
    )
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # or the link would outlive us
    try:
        with suppress(KeyboardInterrupt):
            uvicorn.Server(config).run([listener])
    finally:
        links.end()


def _has_a_desktop() -> bool:
    """Without one, a text browser would take over the terminal."""
    return sys.platform != "linux" or any(map(os.getenv, ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER")))


def token(
    user: Annotated[str | None, typer.Option("--user", "-u", help="For this person.")] = None,
    service: Annotated[
        bool, typer.Option("--service", help="For an app: it names anyone.")
    ] = False,
    days: Annotated[int | None, typer.Option(min=1, max=36500, show_default="no end")] = None,
    listing: Annotated[bool, typer.Option("--list", help="Show the tokens' ids.")] = False,
    revoke: Annotated[
        str | None, typer.Option(help="End this token, or the one with this id.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Print a new bearer token, which cannot be shown again. Or list or revoke tokens."""
    if [user is not None, service, listing, revoke is not None].count(True) != 1:
        raise InputError("Give one of --user, --service, --list and --revoke.")
    from mosaic.memory.backend import Backend
    from mosaic.memory.store import tokens

    store = Backend(load_settings()).store
    if revoke is not None:
        tokens.revoke(store, revoke)
        aside("Revoked.")
    elif listing:
        rows = [
            {
                "id": held.id,
                "user": held.user_id,
                "issued": held.issued.isoformat(timespec="seconds"),
                "expires": held.expires and held.expires.isoformat(timespec="seconds"),
            }
            for held in tokens.issued(store)
        ]
        (emit if as_json else tabulate)(rows)
    else:
        made = tokens.issue(store, user, timedelta(days) if days else None)
        emit({"token": made}) if as_json else say(made)
