"""How often the prompt held what a probe needs, by kind of probe."""

from collections.abc import Sequence
from statistics import mean
from typing import Any

from mosaic.evals.lives.trials import Trial


def by_kind(trials: Sequence[Trial]) -> list[dict[str, Any]]:
    """A flagged probe is counted apart, and in no other column."""
    kinds = sorted({trial.kind for trial in trials})
    rows = [_row(kind, [trial for trial in trials if trial.kind == kind]) for kind in kinds]
    return [*rows, _row("all", trials)]


def _row(kind: str, trials: Sequence[Trial]) -> dict[str, Any]:
    clear = [trial for trial in trials if not trial.flagged]
    held = [trial.holds_its_needs for trial in clear if trial.holds_its_needs is not None]
    return {
        "kind": kind,
        "probes": len(trials),
        "flagged": len(trials) - len(clear),
        "with_needs": len(held),
        "held": sum(held),
        "percent": 100 * sum(held) / len(held) if held else None,
        "word_for_word": sum(trial.word_for_word for trial in clear),
        "prompt_tokens": round(mean(t.prompt_tokens for t in clear)) if clear else None,
        "full_history_tokens": round(mean(t.full_history_tokens for t in clear)) if clear else None,
    }
