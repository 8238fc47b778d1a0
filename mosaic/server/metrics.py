"""Counts for Prometheus. Every label is a word of ours, and none is of a person."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from fastapi import APIRouter, HTTPException, Request, Response
from prometheus_client import (
    CONTENT_TYPE_LATEST,
    CollectorRegistry,
    Counter,
    Gauge,
    Histogram,
    generate_latest,
)

from mosaic.server.access import Holder
from mosaic.state import Risk, Step

router = APIRouter(tags=["health"])

_SECONDS = (0.01, 0.03, 0.1, 0.3, 1, 2, 4, 8, 15, 30, 60)


class Metrics:
    def __init__(self, running: Callable[[], int]) -> None:
        self.registry = ours = CollectorRegistry()

        def counter(name: str, meaning: str, *labels: str) -> Counter:
            return Counter(f"mosaic_{name}", meaning, labels, registry=ours)

        def seconds(name: str, meaning: str, label: str) -> Histogram:
            named = f"mosaic_{name}_seconds"
            return Histogram(named, meaning, [label], buckets=_SECONDS, registry=ours)

        self._turns = counter("turns", "Chat requests that were taken on.", "kind", "outcome")
        self._risk = counter("risk", "Turns, by their level of risk.", "level")
        self._fallbacks = counter("fallbacks", "Stages that did without their model.", "stage")
        self._withheld = counter("withheld_sentences", "Sentences that were kept back.", "reason")
        self._tokens = counter("tokens", "The chat models' tokens.", "stage", "direction")
        self._turn_time = seconds("turn", "The time of a whole chat request.", "kind")
        self._stage_time = seconds("stage", "The time of each stage.", "stage")
        Gauge("mosaic_turns_running", "Turns under way.", registry=ours).set_function(running)
        for level in ("none", "concern", "crisis"):  # or an alert would miss the first
            self._risk.labels(level)

    @contextmanager
    def counting(self, kind: str) -> Iterator[None]:
        try:
            with self._turn_time.labels(kind).time():
                yield
        except Exception as error:
            self._turns.labels(kind, type(error).__name__).inc()
            raise
        self._turns.labels(kind, "ok").inc()

    def observe(self, trace: Sequence[Step], risk: Risk | None) -> None:
        if risk:
            self._risk.labels(risk["level"]).inc()
        for step in trace:
            self._stage_time.labels(stage := step["node"]).observe(step["ms"] / 1000)
            if step["calls"]:
                self._tokens.labels(stage, "in").inc(step["tokens_in"])
                self._tokens.labels(stage, "out").inc(step["tokens_out"])
            if "fallback" in step:
                self._fallbacks.labels(stage).inc()
            for reason in step.get("withheld", ()):
                self._withheld.labels(reason).inc()


@router.get("/metrics", response_class=Response)
def metrics(holder: Holder, request: Request) -> Response:
    """This worker's counts. With few users they say much of each, so it takes a service token."""
    if holder.user_id:
        raise HTTPException(403, "This needs a token from `mosaic token --service`.")
    counts = generate_latest(request.app.state.turns.metrics.registry)
    return Response(counts, media_type=CONTENT_TYPE_LATEST)
