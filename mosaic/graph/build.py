"""The turn, edge by edge."""

from collections.abc import Hashable, Mapping
from typing import Any

from langgraph.graph import END, START, MessagesState, StateGraph
from langgraph.types import Checkpointer

from mosaic.context import Context
from mosaic.errors import SettingsError
from mosaic.graph import routing
from mosaic.graph.adapter import Node, as_node, as_stage
from mosaic.graph.ownership import Graph, with_owner_check
from mosaic.memory.retrieval.ranking import Reranker, rerank
from mosaic.models.chat import GivenModels
from mosaic.nodes.begin import begin
from mosaic.nodes.catch_up import catch_up
from mosaic.nodes.cognition import appraise
from mosaic.nodes.event import retrieve
from mosaic.nodes.handoff import hand_off
from mosaic.nodes.observe import observe
from mosaic.nodes.opening import open_visit
from mosaic.nodes.perception import perceive
from mosaic.nodes.perspectives import consult
from mosaic.nodes.plan import plan_reply
from mosaic.nodes.refuse import refuse
from mosaic.nodes.remember import remember
from mosaic.nodes.request import carry_out
from mosaic.nodes.response import respond
from mosaic.nodes.safety import assess
from mosaic.nodes.second_look import look_again
from mosaic.runtime.agent import Agent
from mosaic.runtime.run import Stage
from mosaic.safety.events import RiskCallback
from mosaic.settings import Settings
from mosaic.state import OutputState, State

Builder = StateGraph[State, Any, Any, Any]

REPLACEABLE: dict[str, Stage] = {
    "perception": perceive,
    "second_look": look_again,
    "safety": assess,
    "cognition": appraise,
    "event": retrieve,
    "perspectives": consult,
    "response": respond,
    "concern": respond,
    "crisis": respond,
    "remember": remember,
}
STAGES: dict[str, Stage] = REPLACEABLE | {
    "catch_up": catch_up,
    "begin": begin,
    "refuse": refuse,
    "opening": open_visit,
    "request": carry_out,
    "plan": plan_reply,
    "observe": observe,
    "handoff": hand_off,
}


def create_graph(
    settings: Settings | None = None,
    *,
    model: GivenModels = None,
    checkpointer: Checkpointer = None,
    nodes: Mapping[str, Node] | None = None,
    reranker: Reranker = rerank,
    on_risk: RiskCallback | None = None,
    observe_only: bool = False,
    handoff: bool = False,
) -> Graph:
    """Build the MOSAIC graph. No model is loaded until the first run.

    Args:
        settings: By default, read from `MOSAIC_*` variables, `.env` and `mosaic.toml`.
        model: A LangChain chat model for every role, or a dict of them by role.
        checkpointer: Keeps each thread's messages. Memory needs none.
        nodes: Your own stages, by name, in place of ours.
        reranker: Chooses among the candidate memories, in place of Eq. 6.
        on_risk: Called with a `RiskEvent` when a message shows risk.
        observe_only: Perceive, screen and remember, but leave the replies to a person.
        handoff: After a turn that shows risk, pause with `interrupt()` for a person.
    """
    agent = Agent(settings or Settings(), model, reranker, on_risk, observe_only)
    agent.own_stages = frozenset(nodes or ())
    graph = build(agent, nodes, handoff=handoff).compile(checkpointer, name="mosaic")
    return with_owner_check(graph, agent.backend.store)


def build(
    agent: Agent, nodes: Mapping[str, Node] | None = None, *, handoff: bool = False
) -> Builder:
    stages = stages_with(nodes)
    graph: Builder = StateGraph(
        State, Context, input_schema=MessagesState, output_schema=OutputState
    )
    add_reading(graph, agent, stages)

    add_nodes(graph, agent, stages, "request", "event", "perspectives", "plan", "remember")
    graph.add_conditional_edges(
        "cognition",
        routing.by_risk_and_memory,
        {
            "request": "request",
            "recall": "event",
            "perspectives": "perspectives",
            "no recall": "plan",
            "store down": "refuse",
        },
    )
    graph.add_conditional_edges(
        "event", routing.with_perspectives, {"perspectives": "perspectives", "plan": "plan"}
    )
    graph.add_edge("request", "event")
    graph.add_edge("perspectives", "plan")

    if agent.observes_only:
        add_nodes(graph, agent, stages, "observe")
        graph.add_edge("plan", "observe")
        graph.add_edge("observe", "remember")
    else:
        add_nodes(graph, agent, stages, "response", "concern", "crisis")
        graph.add_conditional_edges("plan", routing.by_risk, ["response", "concern", "crisis"])
        graph.add_edge("response", "remember")
        graph.add_edge("concern", "remember")
        graph.add_edge("crisis", "remember")

    if handoff:
        add_nodes(graph, agent, stages, "handoff")
        graph.add_conditional_edges(
            "remember", routing.needs_a_person, {"at risk": "handoff", "done": END}
        )
    return graph


def add_reading(graph: Builder, agent: Agent, stages: Mapping[str, Stage]) -> None:
    """From the start to cognition, which waits for every branch before it."""
    add_nodes(graph, agent, stages, "catch_up", "opening", "begin", "refuse")
    add_nodes(graph, agent, stages, "perception", "safety", "second_look")
    graph.add_node("cognition", as_node("cognition", stages["cognition"], agent), defer=True)
    starts: dict[Hashable, str] = {"message": "begin", "opens": "opening"}
    graph.add_conditional_edges(START, routing.by_last_turn, starts | {"unsaved": "catch_up"})
    graph.add_conditional_edges("catch_up", routing.by_speaker, starts)
    graph.add_conditional_edges("begin", routing.admitted, ["perception", "safety", "refuse"])
    graph.add_conditional_edges(
        "perception", routing.by_certainty, {"clear": "cognition", "in doubt": "second_look"}
    )
    graph.add_edge("second_look", "cognition")
    graph.add_edge("safety", "cognition")


def add_nodes(graph: Builder, agent: Agent, stages: Mapping[str, Stage], *names: str) -> None:
    for name in names:
        graph.add_node(name, as_node(name, stages[name], agent), input_schema=graph.state_schema)


def stages_with(nodes: Mapping[str, Node] | None) -> dict[str, Stage]:
    if unknown := (nodes or {}).keys() - REPLACEABLE.keys():
        raise SettingsError(
            f"There is no stage {min(unknown)} to replace. The stages are {', '.join(REPLACEABLE)}."
        )
    own = {name: as_stage(node) for name, node in (nodes or {}).items()}
    if "perception" in own:  # our encoder must not overrule the caller's reading
        own.setdefault("second_look", lambda state, run: {})
    if "remember" in own:  # nor may we store what the caller's stage did not
        own["catch_up"] = lambda state, run: {}
    return STAGES | own
