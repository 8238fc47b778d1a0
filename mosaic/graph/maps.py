"""Wires MAPS as a graph of its own, behind the same screen and guard."""

from typing import Any

from langgraph.graph import MessagesState, StateGraph
from langgraph.runtime import Runtime
from langgraph.types import Checkpointer

from mosaic.context import Context
from mosaic.graph import routing
from mosaic.graph.build import STAGES, add_nodes, add_reading
from mosaic.graph.ownership import Graph, with_owner_check
from mosaic.models.chat import GivenModels
from mosaic.nodes.begin import begin
from mosaic.nodes.perspectives import hear, recall_for_agents, speak, sum_up
from mosaic.runtime.agent import Agent
from mosaic.runtime.run import Run, Update
from mosaic.safety.events import RiskCallback
from mosaic.settings import Settings
from mosaic.state import MapsOutput, MapsState, State

# The agents need no reasoned appraisal, and each reads the memories, so they get only a few.
_METHOD: dict[str, Any] = {
    "perception": "encoder",
    "chain_of_thought": False,
    "perspectives": False,
}
_METHOD |= {"memory_tokens": 0, "summarize_episodes": False}


def create_maps_graph(
    settings: Settings | None = None,
    *,
    model: GivenModels = None,
    checkpointer: Checkpointer = None,
    on_risk: RiskCallback | None = None,
) -> Graph:
    """Build the MAPS graph. The arguments are those of `create_graph`."""
    agent = Agent(for_maps(settings or Settings()), model, on_risk=on_risk)
    return with_owner_check(
        build_maps(agent).compile(checkpointer, name="maps"), agent.backend.store
    )


def build_maps(agent: Agent) -> StateGraph[Any, Any, Any, Any]:
    graph: StateGraph[Any, Any, Any, Any] = StateGraph(
        MapsState, Context, input_schema=MessagesState, output_schema=MapsOutput
    )
    stages: dict[str, Any] = STAGES | {"begin": _begin, "at_risk": STAGES["crisis"]}
    stages |= {"event": recall_for_agents, "hear": hear, "speak": speak, "summary": sum_up}
    add_reading(graph, agent, stages)
    add_nodes(graph, agent, stages, "event", "hear", "speak", "summary")
    add_nodes(graph, agent, stages, "plan", "at_risk", "remember")
    graph.add_conditional_edges(
        "cognition",
        routing.fit_for_debate,
        {"debate": "event", "one voice": "plan", "store down": "refuse"},
    )
    graph.add_edge("event", "hear")
    graph.add_edge("hear", "speak")
    graph.add_conditional_edges(
        "speak", _after_round, {"again": "hear", "done": "summary", "failed": "remember"}
    )
    graph.add_edge("plan", "at_risk")
    graph.add_edge("at_risk", "remember")
    graph.add_edge("summary", "remember")
    return graph


def for_maps(settings: Settings) -> Settings:
    # The chat model appraises only where it has a say in the risk.
    cognition = "auto" if settings.method.cognition == "model" else settings.method.cognition
    method = settings.method.model_copy(update=_METHOD | {"cognition": cognition})
    return settings.model_copy(update={"method": method})


def _begin(state: State, run: Run) -> Update:
    """Open the turn, with nothing left of the last one's rounds."""
    fresh: Update = {"agents": [], "rounds": [], "summary": ""}
    return begin(state, run) | fresh | {"semantic_bias": 0.0, "subjectivity": 0.0}


def _after_round(state: MapsState, runtime: Runtime[Context]) -> str:
    if state["error"]:
        return "failed"
    return "again" if len(state["rounds"]) < Context.of(runtime.context).rounds else "done"
