"""`mosaic doctor`."""

from dataclasses import asdict
from typing import Annotated

import typer

from mosaic.cli.terminal import AsJson, emit, load_settings, say


def doctor(
    repair: Annotated[bool, typer.Option("--repair", help="Rebuild damaged indexes.")] = False,
    as_json: AsJson = False,
) -> None:
    """Check the settings, the store and the models, and say how to fix what is wrong."""
    settings = load_settings()
    from mosaic.cli.checkup import check_up

    findings = []
    for finding in check_up(settings, repair=repair):
        findings.append(finding)
        if not as_json:
            say(f"{finding.status:<8}{finding.subject}: {finding.detail}")
    if as_json:
        emit([asdict(finding) for finding in findings])
    if any(finding.status == "problem" for finding in findings):
        raise typer.Exit(1)
