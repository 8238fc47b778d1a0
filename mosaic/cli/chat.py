"""`mosaic chat`: the prompt appears at once, and the models load while the person types."""

import sys
import uuid
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from threading import Thread
from typing import TYPE_CHECKING, Annotated

import typer

from mosaic.cli.terminal import AsJson, User, aside, complain, load_settings, read_lines
from mosaic.errors import InputError, ModelError, ModelRejectedError

if TYPE_CHECKING:
    from mosaic.cli.conversation import Conversation


def chat(
    user: User,
    thread: Annotated[str | None, typer.Option(help="Continue or start a named thread.")] = None,
    profile: Annotated[str | None, typer.Option(help="default or paper.")] = None,
    region: Annotated[str | None, typer.Option(help="Your country, for helplines: US.")] = None,
    incognito: Annotated[
        bool, typer.Option("--incognito", help="Recall and store nothing.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Talk. When piped, it reads a message a line."""
    settings = load_settings(profile=profile, region=region)
    interactive = sys.stdin.isatty()

    def start() -> "Conversation":
        from mosaic.cli.conversation import Conversation

        name = thread or uuid.uuid4().hex[:12]
        return Conversation(settings, user, name, incognito=incognito, as_json=as_json)

    if not user.strip():
        raise InputError("Name the person, with --user.")
    if interactive:
        from mosaic.models.hub import needs_download

        if needs_download(settings):  # progress bars need the screen to themselves
            from mosaic.cli.models import pull

            pull()
        aside("Type /help for commands, and Ctrl-D to leave.")
    opening: Future[Conversation] = Future()
    loader = Thread(target=_open, args=(opening, start, interactive), daemon=True)
    loader.start()
    if thread or not interactive:
        opening.result()  # a thread that is someone else's is refused before anything is typed

    failed = False
    try:
        for line in _typed_lines() if interactive else read_lines():
            if line in ("/quit", "/exit"):
                break
            failed |= not _answer(opening.result(), line, interactive=interactive)
    finally:
        opening.result().close()
        loader.join()
    if failed and not interactive:
        raise typer.Exit(1)


def _open(opening: "Future[Conversation]", start: "Callable[[], Conversation]", warm: bool) -> None:
    try:
        opening.set_result(start())
    except Exception as error:
        opening.set_exception(error)
    else:
        if warm:
            opening.result().open_visit()
            opening.result().warm_up()


def _answer(conversation: "Conversation", line: str, *, interactive: bool) -> bool:
    """Whether it went well. The chat goes on after any error that the next message may escape."""
    try:
        conversation.handle(line)
    except KeyboardInterrupt:
        if not interactive:
            raise
        aside("\n(stopped)")
    except ModelRejectedError:
        raise
    except (ModelError, InputError) as error:
        complain(error)
        return False
    return True


def _typed_lines() -> Iterator[str]:
    from prompt_toolkit import PromptSession
    from prompt_toolkit.output import create_output
    from prompt_toolkit.patch_stdout import patch_stdout

    # Its history stays in memory: a history file would be a copy that forgetting cannot reach.
    session: PromptSession[str] = PromptSession("you › ", output=create_output(sys.stderr))
    while True:
        try:
            with patch_stdout():  # the opening comes while they may be typing
                line = session.prompt().strip()
            if line:
                yield line
        except EOFError:
            return
        except KeyboardInterrupt:
            if not session.default_buffer.text:
                return
