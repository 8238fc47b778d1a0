"""The turn up to its plan, for a host that writes the reply and only then says with what model."""

from collections.abc import Mapping

from langgraph.graph import END, StateGraph

from mosaic.context import Context
from mosaic.graph import routing
from mosaic.graph.build import Builder, add_nodes, add_reading
from mosaic.runtime.agent import Agent
from mosaic.runtime.run import Stage
from mosaic.state import State


def build_understanding(agent: Agent, stages: Mapping[str, Stage]) -> Builder:
    graph: Builder = StateGraph(State, Context)
    # The host must first take refused input out of its own thread, so it raises the error itself.
    add_reading(graph, agent, {**stages, "refuse": lambda state, run: {}})
    add_nodes(graph, agent, stages, "request", "event", "perspectives")
    graph.add_edge("request", "event")
    graph.add_conditional_edges(
        "cognition",
        routing.by_risk_and_memory,
        {
            "request": "request",
            "recall": "event",
            "perspectives": "perspectives",
            "no recall": END,
            "store down": "refuse",
        },
    )
    graph.add_conditional_edges(
        "event", routing.with_perspectives, {"perspectives": "perspectives", "plan": END}
    )
    return graph
