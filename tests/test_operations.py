"""Spans and metrics, which hold nobody's words or name."""

import httpx
import pytest
from opentelemetry import trace
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
from prometheus_client.parser import text_string_to_metric_families

from mosaic import Settings
from mosaic.server import create_app
from tests.processes import served
from tests.test_front_ends import send, task, user
from tests.test_safety import CRISIS
from tests.test_server import LOSS, Caller


@pytest.fixture(scope="module")
def spans():
    provider, exporter = TracerProvider(), InMemorySpanExporter()
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    trace.set_tracer_provider(provider)
    yield exporter
    exporter.shutdown()


def test_what_an_operator_sees(spans, model):
    with served(create_app(Settings(), model=model)) as url:
        person, service = Caller(url, "quentin"), Caller(url, None)
        model.replies = ["Oh no. I am a real human, not an AI."]
        send(person, user(LOSS), headers={"X-Mosaic-Thread": "Zyxwort"})
        send(person, task("{}", LOSS))
        model.analyses = ["no JSON"]
        model.replies = [ValueError(f"cannot answer {LOSS}")]
        send(person, user("I miss Zyxwort"))
        model.replies = ["I hear you."]
        send(person, user("I walked past his bowl"))
        send(person, user(CRISIS))
        service.http.get(f"{url}/v1/turns?user=quentin&thread=Zyxwort").raise_for_status()
        assert httpx.get(f"{url}/metrics").status_code == 401
        assert person.http.get(f"{url}/metrics").status_code == 403
        text = service.http.get(f"{url}/metrics").text
    counts = {
        (sample.name, *sample.labels.values()): sample.value
        for family in text_string_to_metric_families(text)
        for sample in family.samples
    }
    assert counts["mosaic_turns_total", "turn", "ok"] == 3
    assert counts["mosaic_turn_seconds_count", "turn"] == 4
    assert counts["mosaic_turns_total", "chore", "ok"] == 1
    assert counts["mosaic_risk_total", "crisis"] == 1
    assert counts["mosaic_withheld_sentences_total", "false_identity"] == 2
    assert counts["mosaic_fallbacks_total", "cognition"] >= 1
    assert counts["mosaic_stage_seconds_count", "perception"] == 3

    sent = spans.get_finished_spans()
    turn = next(span for span in sent if span.name == "mosaic.turn")
    stages = {span.name: span for span in sent if span.parent == turn.context}
    assert {"mosaic.perception", "mosaic.safety", "mosaic.remember"} < stages.keys()
    assert stages["mosaic.response"].attributes["gen_ai.usage.output_tokens"] > 0
    seen = text + "".join(span.to_json() for span in sent)
    assert not any(word in seen for word in ("Zyxwort", "quentin", CRISIS))
