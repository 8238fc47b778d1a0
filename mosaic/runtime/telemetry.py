"""What a stage spent: a step for the trace, and an OpenTelemetry span with no words or names."""

import time

from opentelemetry import trace

from mosaic.models.calls import Meter
from mosaic.state import Step

tracer = trace.get_tracer("mosaic")


def step_of(node: str, meter: Meter) -> Step:
    step: Step = {
        "node": node,
        "ms": round((time.perf_counter() - meter.started) * 1000, 1),
        "model": meter.model,
        "calls": meter.calls,
        "tokens_in": meter.tokens_in,
        "tokens_out": meter.tokens_out,
    }
    if meter.estimated:
        step["estimated"] = True
    if meter.withheld:
        step["withheld"] = meter.withheld
    if meter.error:
        step["fallback"] = str(meter.error)
    _trace(step, meter)
    return step


def _trace(step: Step, meter: Meter) -> None:
    began = time.time_ns() - int(step["ms"] * 1e6)
    span = tracer.start_span(f"mosaic.{step['node']}", start_time=began)
    if meter.model:
        span.set_attribute("gen_ai.request.model", meter.model)
        span.set_attribute("gen_ai.usage.input_tokens", meter.tokens_in)
        span.set_attribute("gen_ai.usage.output_tokens", meter.tokens_out)
        span.set_attribute("mosaic.calls", meter.calls)
    if meter.withheld:
        span.set_attribute("mosaic.withheld", len(meter.withheld))
    if meter.error:  # only its kind, since a provider's error may quote the prompt
        span.set_attribute("error.type", type(meter.error).__name__)
        span.set_status(trace.StatusCode.ERROR)
    span.end()
