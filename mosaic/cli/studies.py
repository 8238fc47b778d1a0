"""The `mosaic eval` commands that write replies and rate them."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from mosaic.cli.terminal import AsJson, aside, load_settings, require_extra, say, tabulate

if TYPE_CHECKING:
    from mosaic.evals.replies.cases import Case

app = typer.Typer()

Data = Annotated[Path, typer.Option(help="The folder that holds the data set.")]
Out = Annotated[
    Path | None, typer.Option(help="The run's folder. Use it again to resume, or to add to it.")
]
Run = Annotated[Path, typer.Argument(help="A run's folder.")]
Split = Annotated[str, typer.Option(help="test, or another split to tune on.")]
Study = Annotated[str, typer.Option(help="main, ablations, tiers or sweep.")]
Systems = Annotated[
    list[str] | None,
    typer.Option(
        "--system",
        "-s",
        help="In place of a study: a profile, baseline or variant, ROLE=MODEL, or your own "
        "module:attr graph. Repeat it. The others are compared with the first.",
    ),
]
Profile = Annotated[str | None, typer.Option(help="The profile that variants start from.")]
Sample = Annotated[int | None, typer.Option(min=1, help="How many dialogues.", show_default="all")]
Seeds = Annotated[list[int] | None, typer.Option("--seed", show_default="42, 123 and 456")]
Pool = Annotated[int, typer.Option(min=0, help="How many seed episodes to draw from train.")]
Quick = Annotated[
    bool, typer.Option("--quick-replay", help="Read earlier turns with the encoders alone.")
]
Workers = Annotated[int, typer.Option(min=1, max=256, help="How many dialogues at once.")]
Pairs = Annotated[bool, typer.Option("--pairs", help="Choose between two, in place of scoring.")]
Bert = Annotated[str | None, typer.Option("--bertscore", help="The encoder for BERTScore.")]


def _corpus_command(name: str, corpus: str, about: str, *, every_turn: bool) -> None:
    @app.command(name, help=about)
    def command(
        data: Data,
        out: Out = None,
        split: Split = "test",
        study: Study = "main",
        systems: Systems = None,
        profile: Profile = None,
        sample: Sample = None,
        seeds: Seeds = None,
        pool: Pool = 0 if every_turn else 200,
        quick_replay: Quick = False,
        workers: Workers = 4,
        bertscore: Bert = "FacebookAI/roberta-large" if every_turn else None,
        as_json: AsJson = False,
    ) -> None:
        from mosaic.evals.replies import cases
        from mosaic.files.corpora import split_of

        file = split_of(data, corpus, f"{split}.*", *(["ESConv.json"] if every_turn else []))
        chosen = (cases.later_turns if every_turn else cases.last_replies)(file, sample)
        folder = out or Path("runs", f"{name}-{split}-{study}")
        train = next(iter(sorted(file.parent.glob("train.*"))), None)
        options = {"train": train, "pool": pool, "quick_replay": quick_replay, "workers": workers}
        _generate(f"{corpus}, {file.stem}", chosen, folder, study, systems, profile, seeds, options)
        score(folder, bertscore, as_json)


_corpus_command(
    "empathetic",
    "empatheticdialogues",
    "The paper's study on EmpatheticDialogues: the last reply of each dialogue.",
    every_turn=False,
)
_corpus_command(
    "esconv",
    "esconv",
    "The paper's study on ESConv: every turn with five or more before it.",
    every_turn=True,
)


@app.command()
def personalization(
    file: Annotated[
        Path | None, typer.Argument(help="Your own stories.", show_default="ours")
    ] = None,
    out: Out = None,
    split: Split = "test",
    study: Study = "main",
    systems: Systems = None,
    profile: Profile = None,
    sample: Sample = None,
    seeds: Seeds = None,
    quick_replay: Quick = False,
    workers: Workers = 4,
    as_json: AsJson = False,
) -> None:
    """Replies in stories that span several visits, where something earlier matters or does not."""
    from mosaic.evals.replies import cases

    file = file or cases.STORIES / f"{split}.jsonl"
    folder = out or Path("runs", f"personalization-{file.stem}-{study}")
    options = {"quick_replay": quick_replay, "workers": workers}
    chosen = cases.stories(file, sample)
    _generate(f"stories, {file.stem}", chosen, folder, study, systems, profile, seeds, options)
    score(folder, None, as_json)


@app.command()
def score(run: Run, bertscore: Bert = None, as_json: AsJson = False) -> None:
    """Write a run's results.json and report.html from the replies and ratings that it has."""
    require_extra("eval")
    from mosaic.evals.replies import report
    from mosaic.evals.replies.folder import Folder
    from mosaic.evals.replies.scoring import Scoring
    from mosaic.evals.reports.page import as_json as dumped

    results = Scoring(Folder(run), bertscore).results()
    report.write(results, run)
    if as_json:
        say(dumped(results).decode())
    else:
        tabulate(report.summary(results))
        tabulate(results["preferences"])
    for warning in report.unchanged(results):
        aside(warning)
    aside(f"The report is {run / 'report.html'}.")


@app.command()
def judge(
    run: Run,
    model: Annotated[str | None, typer.Option(help="In place of the `judge` setting's.")] = None,
    pairs: Pairs = False,
    workers: Workers = 4,
    as_json: AsJson = False,
) -> None:
    """Have a judge model rate a run's replies. Pairs are shown in both orders."""
    from mosaic.evals.replies import judge as judging
    from mosaic.evals.replies.folder import Folder
    from mosaic.models.templates import Prompts

    settings = load_settings()
    rater, prompts = judging.judge_model(settings, model), Prompts(settings.prompts)
    if unusable := judging.judge(Folder(run), rater, prompts, workers, pairs=pairs):
        aside(f"{unusable} of the judge's answers were unusable. Run this again to retry them.")
    score(run, None, as_json)


@app.command()
def sheet(run: Run, file: Path, pairs: Pairs = False) -> None:
    """Write a blind rating sheet as CSV. Give each rater a copy."""
    from mosaic.evals.replies import sheets
    from mosaic.evals.replies.folder import Folder

    count = sheets.write(Folder(run), file, pairs=pairs)
    how = "better is a, b or tie" if pairs else "scores are 1 to 5, and invents is yes or no"
    aside(f"{file} has {count} items: {how}.")


@app.command()
def ratings(
    run: Run,
    files: Annotated[list[Path], typer.Argument(help="Filled-in sheets, one for each rater.")],
    by_models: Annotated[bool, typer.Option("--by-models", help="Models filled them in.")] = False,
    as_json: AsJson = False,
) -> None:
    """Read rating sheets back into a run."""
    from mosaic.evals.replies import sheets
    from mosaic.evals.replies.folder import Folder

    folder = Folder(run)
    read = [sheets.read(folder, file, "model" if by_models else "people") for file in files]
    folder.add("ratings", [rating for of_one_rater in read for rating in of_one_rater])
    score(run, None, as_json)


def _generate(
    data: str,
    cases: "list[Case]",
    folder: Path,
    study: str,
    systems: list[str] | None,
    profile: str | None,
    seeds: list[int] | None,
    options: dict[str, Any],
) -> None:
    require_extra("eval")
    from mosaic.evals.replies import generation, variants
    from mosaic.evals.replies.folder import Folder

    settings = load_settings(profile=profile)
    names = variants.chosen(study, systems or (), settings)
    if not (systems or options.get("train")):
        names = [name for name in names if name != "five-shot"]
    sys.path.insert(0, "")  # for a researcher's own graph
    generation.generate(
        generation.Study(
            data, cases, names, settings, seeds=seeds or generation.PAPER_SEEDS, **options
        ),
        Folder(folder),
    )
