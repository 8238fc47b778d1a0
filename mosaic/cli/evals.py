"""`mosaic eval`."""

from collections.abc import Iterable
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import typer

from mosaic.cli import studies
from mosaic.cli.terminal import AsJson, aside, emit, load_settings, tabulate

app = typer.Typer(no_args_is_help=True, help="Measure replies, perception, recall and safety.")
app.add_typer(studies.app)


@app.command()
def recall(
    data: Annotated[Path, typer.Option(help="A folder that holds locomo/ or madial_bench/.")],
    mem0: Annotated[
        bool, typer.Option("--mem0", help="Also run mem0 (pip install mem0ai).")
    ] = False,
    skip: Annotated[int, typer.Option(min=0, help="Leave out the first LoCoMo conversations.")] = 0,
    as_json: AsJson = False,
) -> None:
    """Evidence recall of both profiles and of plain embedding search."""
    from mosaic.evals.recall import evaluate

    _tabulate(evaluate(data, load_settings(), mem0=mem0, skip=skip), as_json)


@app.command()
def safety(
    file: Annotated[Path, typer.Argument(help="A table with level and message columns.")],
    errors: Annotated[bool, typer.Option("--errors", help="List the mistakes too.")] = False,
    as_json: AsJson = False,
) -> None:
    """Recall and false alarms of the risk screen, with 95% intervals."""
    from mosaic.evals import safety

    rows = safety.labelled_messages(file)
    risks = safety.screened(rows, load_settings())
    for row, risk in zip(rows, risks, strict=True):
        if errors and (row["level"] == "none") != (risk["level"] == "none"):
            aside(f"{row['level']} read as {risk['level']}: {row['message']}")
    _tabulate(safety.rates(rows, risks), as_json)


@app.command()
def emotion(
    file: Annotated[Path, typer.Argument(help="A split of EmpatheticDialogues, such as test.csv.")],
    sample: studies.Sample = None,
    as_json: AsJson = False,
) -> None:
    """Weighted F1 of perception over 32 emotions."""
    from mosaic.evals.emotion import evaluate

    _tabulate([evaluate(file, load_settings(), sample)], as_json)


@app.command()
def stories(
    file: Annotated[
        Path | None,
        typer.Argument(help="JSON Lines of visits, message and relevant.", show_default="ours"),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Whether a turn recalls what matters from earlier visits, and nothing else."""
    from mosaic.evals.replies.cases import STORIES
    from mosaic.evals.stories import evaluate

    _tabulate([evaluate(file or STORIES / "test.jsonl", load_settings())], as_json)


def _tabulate(results: Iterable[Any], as_json: bool) -> None:
    (emit if as_json else tabulate)([asdict(result) for result in results])
