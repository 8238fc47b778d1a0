"""The commands, and how an error reaches the terminal."""

import atexit
import gc
import logging
import sys
from importlib.metadata import version
from typing import Annotated

import typer

from mosaic.cli import (
    analyze,
    bench,
    chat,
    doctor,
    evals,
    examples,
    explain,
    mcp,
    memory,
    models,
    perspectives,
    serve,
)
from mosaic.cli.terminal import complain
from mosaic.errors import MosaicError

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
for command in (
    *(chat.chat, explain.explain, explain.feedback, analyze.analyze, perspectives.perspectives),
    *(serve.serve, serve.token, mcp.mcp, doctor.doctor, bench.bench),
):
    app.command()(command)
app.add_typer(perspectives.app, name="maps")
app.add_typer(memory.app, name="memory")
app.add_typer(evals.app, name="eval")
app.add_typer(examples.examples, name="examples")
app.add_typer(examples.seeds, name="seeds")
app.add_typer(models.app, name="models")


def _show_version(wanted: bool) -> None:
    if wanted:
        print(version("mosaic-agent"))
        raise typer.Exit


@app.callback()
def _mosaic(
    _: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    """An empathetic chat that remembers you and shows its reasoning."""


def main() -> None:
    # PyTorch and its kin make a million lasting objects. Searching them for garbage takes seconds.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    log = logging.getLogger("mosaic")
    log.addHandler(logging.StreamHandler())
    log.setLevel(logging.INFO)
    try:
        app()
    except MosaicError as error:
        complain(error)
        sys.exit(1)
