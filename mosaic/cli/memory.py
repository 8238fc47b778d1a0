"""`mosaic memory`."""

import json
import sys
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import typer

from mosaic.cli import portrait, render
from mosaic.cli.terminal import AsJson, User, aside, emit, open_memory, read_lines, say
from mosaic.errors import InputError, ModelError
from mosaic.files import replacing

app = typer.Typer(no_args_is_help=True, help="See, correct, move and erase what is remembered.")

Id = Annotated[str, typer.Argument(metavar="ID")]
Undo = Annotated[bool, typer.Option("--undo", help="Stop doing so.")]


@app.command("list")
def list_(
    user: User,
    tier: Annotated[str | None, typer.Option(help="perceptual, semantic or episodic.")] = None,
    as_json: AsJson = False,
) -> None:
    """Show everything that is remembered."""
    _show(open_memory().list(user, tier=tier), as_json)  # type: ignore[arg-type]


@app.command()
def search(
    user: User,
    query: Annotated[
        str | None, typer.Argument(show_default="one a line, from standard input")
    ] = None,
    k: Annotated[int, typer.Option("-k", help="The most results.")] = 5,
    as_json: AsJson = False,
) -> None:
    """Find the memories that fit a query."""
    memory = open_memory()
    for asked in read_lines() if query is None else [query]:
        _show(memory.search(user, asked, k), as_json)


@app.command()
def add(
    text: str,
    user: User,
    pinned: Annotated[bool, typer.Option(help="Whether it reaches every reply.")] = True,
    as_json: AsJson = False,
) -> None:
    """Add a fact."""
    _show_one(open_memory().add(user, text, pinned=pinned), as_json)


@app.command()
def about(user: User, as_json: AsJson = False) -> None:
    """Show the facts that hold now, and the people in their life."""
    known = open_memory().about(user)
    emit(known) if as_json else say(portrait.about(known) or "Nothing.")


@app.command("follow-ups")
def follow_ups(user: User, as_json: AsJson = False) -> None:
    """Show the events that are near or just past, and have not come up yet."""
    _show(open_memory().follow_ups(user), as_json)


@app.command()
def moods(
    user: User,
    since: Annotated[str | None, typer.Option(help="The first day, such as 2027-03-31.")] = None,
    as_json: AsJson = False,
) -> None:
    """Chart the feeling of each day, with what it was about."""
    days = open_memory().moods(user, since=since)
    emit(days) if as_json else say(portrait.moods(days) or "Nothing.")


@app.command()
def edit(memory_id: Id, text: str, user: User, as_json: AsJson = False) -> None:
    """Replace a memory's words, and erase the old ones."""
    _show_one(open_memory().edit(user, memory_id, text), as_json)


@app.command()
def pin(memory_id: Id, user: User, undo: Undo = False, as_json: AsJson = False) -> None:
    """Give a fact to every reply."""
    _show_one(open_memory().pin(user, memory_id, pinned=not undo), as_json)


@app.command()
def mute(memory_id: Id, user: User, undo: Undo = False, as_json: AsJson = False) -> None:
    """Keep a memory, but have it come up only if they ask."""
    _show_one(open_memory().mute(user, memory_id, muted=not undo), as_json)


@app.command()
def forget(
    user: User,
    ids: Annotated[list[str] | None, typer.Argument(metavar="[ID]...")] = None,
    everything: Annotated[bool, typer.Option("--all", help="Erase all of this person.")] = False,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask first.")] = False,
    as_json: AsJson = False,
) -> None:
    """Erase memories, the messages they came from, and all that was made of them."""
    if bool(ids) == everything:
        raise InputError("Give either the ids to forget or --all.")
    if not yes:
        if not sys.stdin.isatty():
            raise InputError("Forgetting cannot be undone. Confirm it with --yes.")
        what = f"everything about {user}" if everything else "these memories"
        typer.confirm(f"Erase {what} for good?", abort=True, err=True)
    if ids:
        open_memory().forget(user, *ids)
    else:
        open_memory().forget_all(user)
    _report({"forgotten": ids or "all"}, "Forgotten.", as_json)


@app.command()
def export(
    user: User,
    file: Annotated[Path | None, typer.Argument(show_default="standard output")] = None,
    as_json: Annotated[
        bool, typer.Option("--json/--html", help="To import again, or to read.")
    ] = True,
) -> None:
    """Write every turn and memory."""
    exported = open_memory().export(user) if as_json else open_memory().export_html(user)
    if file is None:
        emit(exported) if as_json else say(str(exported))
        return
    text = json.dumps(exported, ensure_ascii=False, indent=1) if as_json else str(exported)
    with replacing(file) as out:
        out.write(text.encode())


@app.command("import")
def import_(
    file: Path,
    user: User,
    speaker: Annotated[str | None, typer.Option(help="Which sender or account is theirs.")] = None,
    day_first: Annotated[
        bool | None, typer.Option("--day-first/--month-first", help="For WhatsApp's dates.")
    ] = None,
    read: Annotated[
        bool, typer.Option("--consolidate/--no-consolidate", help="Then write the facts.")
    ] = True,
    as_json: AsJson = False,
) -> None:
    """Add a history from ChatGPT, Claude, Open WebUI, SillyTavern, mem0, Telegram or WhatsApp.

    It also takes an export of MOSAIC's, and messages as JSON or JSON Lines.
    """
    memory = open_memory()
    done = memory.import_(user, file, speaker=speaker, day_first=day_first)
    summary = f"Added {done.added} messages; {done.known} were there already."
    if done.forgotten:
        summary += f" Left out {done.forgotten} that had been forgotten."
    _report(asdict(done), summary, as_json)
    if read:
        try:
            memory.consolidate(user)
        except (KeyboardInterrupt, ModelError) as error:
            aside(f"{error} It is stored. `mosaic memory consolidate` reads the rest.".strip())


@app.command()
def consolidate(user: User, as_json: AsJson = False) -> None:
    """Write facts, merge repeats and form themes. It is safe to interrupt."""
    done = open_memory().consolidate(user)
    summary = (
        f"Read {done.read} messages, merged {done.merged} repeats, found {done.themes} themes."
    )
    if done.read_by_model:
        summary += f" The chat model read {done.read_by_model}, with {done.tokens:,} tokens."
    _report(asdict(done), summary, as_json)


@app.command("clear-risk")
def clear_risk(user: User, as_json: AsJson = False) -> None:
    """End the level of risk that is carried over from earlier messages."""
    open_memory().clear_risk(user)
    _report({"risk": "none"}, "No risk is carried over now.", as_json)


def _show(items: Sequence[Mapping[str, Any]], as_json: bool) -> None:
    if as_json:
        emit(items)
    elif items:
        say("\n".join(map(render.memory_line, items)))
    else:
        aside("Nothing.")


def _show_one(item: Mapping[str, Any], as_json: bool) -> None:
    emit(item) if as_json else say(render.memory_line(item))


def _report(data: object, summary: str, as_json: bool) -> None:
    if as_json:
        emit(data)
    else:
        aside(summary)
