"""`mosaic bench`."""

from contextlib import nullcontext
from enum import StrEnum
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any

import typer

from mosaic.cli.terminal import AsJson, aside, emit, load_settings, tabulate


class Part(StrEnum):
    TURNS = "turns"
    OVERHEAD = "overhead"
    THREAD = "thread"
    HISTORY = "history"
    CROWD = "crowd"


def bench(
    data: Annotated[Path, typer.Option(help="The folder that holds ESConv.")],
    parts: Annotated[list[Part] | None, typer.Argument(show_default="turns")] = None,
    simulated: Annotated[
        bool, typer.Option("--simulated", help="A simulated endpoint, fitted to Table 9.")
    ] = False,
    dialogues: Annotated[int, typer.Option(min=1, help="How many conversations.")] = 3,
    turns: Annotated[int, typer.Option(min=1, help="How many turns of each are timed.")] = 6,
    as_json: AsJson = False,
) -> None:
    """Time `default`, `paper` and a single call on one model; or our own work, under load."""
    from mosaic.evals.bench import load
    from mosaic.evals.bench.simulated import simulated as simulation
    from mosaic.evals.bench.turns import measure
    from mosaic.files import corpora
    from mosaic.settings import EMBEDDED_MODEL

    file = corpora.split_of(data, "esconv", "test.*", "ESConv.json")
    said = [e for opening in corpora.openings(file, 200, 12).values() for e in opening[1:]]
    tables = dict[str, Any]()
    for part in parts or [Part.TURNS]:
        with TemporaryDirectory() as home:
            settings = load_settings().scratch(Path(home))
            if part is Part.TURNS:
                name = settings.endpoint("response").model or EMBEDDED_MODEL
                tables["model"] = [{"model": "SIMULATED from Table 9" if simulated else name}]
                with simulation(settings) if simulated else nullcontext(settings) as used:
                    tables |= measure(corpora.openings(file, dialogues, turns + 1), used)
            elif part is Part.HISTORY:  # the test split has too few messages
                most = corpora.split_of(data, "esconv", "train.*", "ESConv.json")
                told = [e for opening in corpora.openings(most, 900, 12).values() for e in opening]
                tables[part] = load.long_history(told, settings, dialogues * turns)
            elif part is Part.CROWD:
                tables[part] = load.crowd(said, settings)
            else:
                run = load.overhead if part is Part.OVERHEAD else load.long_thread
                tables[part] = run(said, settings, dialogues * turns)
    if as_json:
        emit(tables)
        return
    for title, rows in tables.items():
        aside(f"\n{title}")
        tabulate(_sideways(rows) if title == "systems" else rows)


def _sideways(rows: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """A column for each system, since its figures are too many for one line."""
    names = [name for name in rows[0] if name != "system"]
    return [{"": name} | {row["system"]: row[name] for row in rows} for name in names]
