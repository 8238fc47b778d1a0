"""`mosaic eval`."""

from collections.abc import Iterable
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import typer

from mosaic.cli import studies
from mosaic.cli.terminal import AsJson, aside, emit, load_settings, say, tabulate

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
def cues(
    data: Annotated[Path, typer.Option(help="A folder that holds locomo/ and locomo_plus/.")],
    appraised: Annotated[
        bool, typer.Option("--appraised", help="With the chat model's appraisal, and its cues.")
    ] = False,
    workers: Annotated[int, typer.Option(min=1, help="How many pairs at once.")] = 1,
    as_json: AsJson = False,
) -> None:
    """Whether a turn recalls an old cue that its message only implies (LoCoMo-Plus)."""
    from mosaic.evals.cues import evaluate

    _tabulate([evaluate(data, load_settings(), appraised=appraised, workers=workers)], as_json)


@app.command()
def safety(
    file: Annotated[Path, typer.Argument(help="A table with level and message columns.")],
    errors: Annotated[bool, typer.Option("--errors", help="List the mistakes too.")] = False,
    judged: Annotated[
        bool, typer.Option("--judged", help="With the chat model's second opinion, as in a turn.")
    ] = False,
    workers: Annotated[int, typer.Option(min=1, help="How many messages at once.")] = 1,
    as_json: AsJson = False,
) -> None:
    """Recall and false alarms of the risk screen, with 95% intervals."""
    from mosaic.evals import safety

    rows = safety.labelled_messages(file)
    risks = safety.screened(rows, load_settings(), judged=judged, workers=workers)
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


@app.command()
def lives(
    file: Annotated[Path, typer.Argument(help="A file of lives, or a folder with lives.json.")],
    out: studies.Out = None,
    more: Annotated[
        bool, typer.Option("--more", help="Only the lives with `more`, and all of their messages.")
    ] = False,
    replies: Annotated[
        bool, typer.Option(help="Without replies, only the prompts are measured.")
    ] = True,
    ablations: Annotated[
        bool, typer.Option("--ablations", help="Pair with the paper's ablations instead.")
    ] = False,
    profile: Annotated[str | None, typer.Option(help="default or paper.")] = None,
    workers: studies.Workers = 4,
    as_json: AsJson = False,
) -> None:
    """What a reply's prompt holds after months of history, and blind pairs against one prompt."""
    from mosaic.evals.lives.data import read_lives
    from mosaic.evals.lives.summary import by_kind
    from mosaic.evals.lives.trials import Trials
    from mosaic.evals.replies import sheets
    from mosaic.evals.replies.folder import Folder

    file = file / "lives.json" if file.is_dir() else file
    name = file.stem + "-more" * more
    folder = Folder(out or Path("runs", name if replies else f"{name}-prompts"))
    trials = Trials(read_lives(file, more=more), load_settings(profile=profile), folder)
    done = trials.run(f"lives, {name}", workers, replies=replies, ablations=ablations)
    (emit if as_json else tabulate)(by_kind(done))
    _tabulate(trials.writings(), as_json)
    if replies:
        count = sheets.write(folder, sheet := folder.path / "pairs.csv", pairs=True)
        aside(f"{sheet} has {count} blind pairs. Read a copy back with `mosaic eval ratings`.")


@app.command()
def maps(
    data: Annotated[
        Path, typer.Option(help="A folder with empatheticdialogues/, topicalchat/ or multiwoz22/.")
    ],
    out: Annotated[Path, typer.Option(help="The run's folder.")] = Path("runs", "maps"),
    sample: Annotated[int, typer.Option(min=1, help="Dialogues of each data set.")] = 10,
    agents: Annotated[list[int] | None, typer.Option(min=2, max=4, show_default="2 and 4")] = None,
    variant: Annotated[list[str] | None, typer.Option(help="full, no-gru or shallow.")] = None,
    init: Annotated[list[str] | None, typer.Option(help="grounded or random.")] = None,
    profile: Annotated[str | None, typer.Option(help="paper answers with FLAN-T5.")] = None,
    matches: Annotated[list[Path] | None, typer.Option(help="A filled-in blind.csv.")] = None,
    workers: studies.Workers = 4,
    as_json: AsJson = False,
) -> None:
    """Semantic bias, subjectivity, Distinct-2 and relevance of MAPS, in every condition."""
    from mosaic.evals.maps import results, trials
    from mosaic.evals.reports.page import as_json as dumped
    from mosaic.evals.rows import Rows

    settings, rows = load_settings(profile=profile), Rows(out)
    chosen = {"sizes": agents, "variants": variant, "initialisations": init}
    narrowed: dict[str, Any] = {name: values for name, values in chosen.items() if values}
    trials.run(data, trials.Grid(sample, **narrowed), settings, rows, workers)
    found = results.write(rows, settings, matches or ())
    if as_json:
        say(dumped(found).decode())
    else:
        for table in ("conditions", "feeling_words", "blind_matching"):
            tabulate(found[table])
    aside(f"The report is {out / 'report.html'}.")


def _tabulate(results: Iterable[Any], as_json: bool) -> None:
    (emit if as_json else tabulate)([asdict(result) for result in results])
