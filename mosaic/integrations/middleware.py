"""MOSAIC's perception, memory and safety around a `create_agent` app's own model and tools."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from threading import Lock
from typing import Any, cast

from cachetools import LRUCache
from langchain.agents.middleware import AgentMiddleware, ExtendedModelResponse, ModelResponse
from langchain.tools import ToolRuntime
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, BaseMessage, convert_to_messages
from langchain_core.runnables.config import run_in_executor
from langchain_core.utils.function_calling import convert_to_openai_tool
from langgraph.config import get_config
from langgraph.graph import add_messages
from langgraph.runtime import Runtime
from langgraph.types import Command

from mosaic.context import Context
from mosaic.errors import InputError, ModelRejectedError, SelfHarmFilterError
from mosaic.graph.adapter import Node
from mosaic.graph.build import stages_with
from mosaic.graph.routing import lacks_its_store
from mosaic.graph.understanding import build_understanding
from mosaic.integrations import host_thread
from mosaic.integrations.guarded_call import GuardedCall, Request, Response
from mosaic.integrations.state import MosaicState, as_ours, as_theirs, changes
from mosaic.integrations.tools import FORGET, SEARCH, MemoryTools, agent_tools
from mosaic.memory.api import Memory
from mosaic.memory.conversation import is_ours
from mosaic.memory.retrieval.ranking import Reranker, rerank
from mosaic.memory.sources import UNNAMED
from mosaic.models.chat import GivenModels, RoleModel
from mosaic.nodes.safety import assess
from mosaic.runtime.agent import Agent
from mosaic.runtime.fixed_words import help_for, left_to_say, script_for
from mosaic.runtime.replying import as_data, reply_prompt
from mosaic.runtime.rules import answer_filtered, guarded_model, rules_for
from mosaic.runtime.run import Host, Run, Update, revive
from mosaic.safety.events import RiskCallback
from mosaic.safety.levels import is_new
from mosaic.settings import Settings
from mosaic.state import MemoryRequest, State
from mosaic.text.tokens import count_tokens

_HOST_MODELS = 32


@dataclass(frozen=True)
class _Pairing:
    """Our stages, beside one of the host's models."""

    model: RoleModel
    agent: Agent
    understanding: Any


class MosaicMiddleware(AgentMiddleware[MosaicState, Any]):
    """Runs the graph's stages once a user turn, and guards what the agent's model says.

    The arguments are those of `create_graph`. The agent's own model writes the replies, and
    takes each role for which no model is set. With `tools`, it can search, remember and forget.
    """

    state_schema = MosaicState

    def __init__(
        self,
        settings: Settings | None = None,
        *,
        model: GivenModels = None,
        nodes: Mapping[str, Node] | None = None,
        reranker: Reranker = rerank,
        on_risk: RiskCallback | None = None,
        tools: bool = False,
    ) -> None:
        self._agent = Agent(settings or Settings(), model, reranker, on_risk, host_writes=True)
        # The host's model takes the place of a `response` or a `concern` stage.
        self._agent.own_stages = frozenset(nodes or ()) - {"response", "concern"}
        self._stages = stages_with(nodes)
        self._pairings: LRUCache[int, _Pairing] = LRUCache(_HOST_MODELS)
        self._lock = Lock()
        self.tools = agent_tools(self._memory_tools) if tools else []

    def before_agent(self, state: MosaicState, runtime: Runtime[Any]) -> Update:
        """Admit and screen the message. No model sees it until other middleware has had it."""
        last = state.get("mosaic", {})
        carried = {key: last.get(key) for key in ("turn", "owner", "minds")}
        known: Any = {"messages": state["messages"], **carried}
        run = Run(self._agent, runtime, get_config())
        known |= self._stages["begin"](known, run)
        thread: Any = add_messages(cast("Any", state["messages"]), known.pop("messages"))
        if not known["error"]:
            known |= assess(known, run)
            if last.get("turn") and last["turn"].get("erasures") != known["turn"]["erasures"]:
                thread = host_thread.after_forgetting(thread)
        known |= {"unread": carried, "off_record": last.get("off_record") or run.context.incognito}
        edits = changes(state["messages"], thread)
        return as_theirs(known) | {"messages": edits, "mosaic_scratch": {}}

    def wrap_model_call(
        self, request: Request, handler: Callable[[Request], Response]
    ) -> ExtendedModelResponse[Any]:
        state, run, request = self._resume(request)
        if state["risk"]["level"] == "crisis":
            return self._answer_crisis(state, run)
        call, request = self._guard(request, state, run)
        try:
            return _finish(call.response(handler(request)), "response", state, run)
        except Exception as error:
            return self._recover(error, state, run)

    def after_agent(self, state: MosaicState, runtime: Runtime[Any]) -> Update:
        known: Any = as_ours(state)
        if known["error"]:
            raise revive(known["error"])
        with self._lock:
            pairing = self._pairings.get(state.get("mosaic_scratch", {}).get("model", 0))
        agent = pairing.agent if pairing else self._agent
        run = Run(agent, runtime, get_config(), known["failures"] or [])
        if known["unread"]:  # other middleware ended the run before any model call
            return _without_a_model(known, run)
        last, added = state["messages"][-1], []
        # A run that ends on a tool's result or on structured output has not said the fixed words.
        voiced = is_ours(last) and state.get("structured_response") is None
        unvoiced = known["risk"]["level"] == "concern" and not voiced
        if unvoiced and (closing := rules_for(known, run, "").closing(" ")):
            added.append(last := AIMessage(closing, id=known["turn"]["reply_id"]))
        if isinstance(last, AIMessage):
            known["reply"] = last.text
            known["turn"] = {**known["turn"], "reply_id": last.id or known["turn"]["reply_id"]}
        if host_thread.used(SEARCH, state["messages"]):  # the reply may speak of any memory
            known["turn"] = {**known["turn"], "seen": [*known["turn"].get("seen", ()), UNNAMED]}
        if host_thread.used(FORGET, host_thread.this_turn(state["messages"])):
            known["turn"] = {**known["turn"], "message": ""}  # it names what has just been erased
        self._stages["remember"](known, run)
        return {"messages": added}

    async def abefore_agent(self, state: MosaicState, runtime: Runtime[Any]) -> Update:
        return await run_in_executor(None, self.before_agent, state, runtime)

    async def awrap_model_call(
        self, request: Request, handler: Callable[[Request], Awaitable[Response]]
    ) -> ExtendedModelResponse[Any]:
        state, run, request = await run_in_executor(None, self._resume, request)
        if state["risk"]["level"] == "crisis":
            return await run_in_executor(None, self._answer_crisis, state, run)
        call, request = await run_in_executor(None, self._guard, request, state, run)
        try:
            return _finish(call.response(await handler(request)), "response", state, run)
        except Exception as error:
            return await run_in_executor(None, self._recover, error, state, run)

    async def aafter_agent(self, state: MosaicState, runtime: Runtime[Any]) -> Update:
        return await run_in_executor(None, self.after_agent, state, runtime)

    def _paired_with(self, chat: BaseChatModel) -> _Pairing:
        with self._lock:
            if id(chat) not in self._pairings:  # a pairing holds its model, so the id stays its own
                model = RoleModel.given(chat, self._agent.settings)
                agent = self._agent.filled_with(model)
                graph = build_understanding(agent, self._stages).compile(checkpointer=False)
                self._pairings[id(chat)] = _Pairing(model, agent, graph)
            return self._pairings[id(chat)]

    def _resume(self, request: Request) -> tuple[State, Run, Request]:
        """The turn's state with this call's plan, and the request as the model may see it."""
        pairing, state = self._paired_with(request.model), cast("Any", as_ours(request.state))
        scratch = state.get("mosaic_scratch", {})
        scratch["model"] = id(request.model)
        if state["unread"] and not state["error"]:
            if "understood" not in scratch:
                scratch["understood"] = self._understand(state, pairing, request.runtime)
            state |= scratch["understood"] | {"unread": None}
        if failure := state["error"]:  # raised only now, when the refused input has left the thread
            raise revive(failure)
        for failure in state["failures"] if state["risk"]["level"] == "none" else ():
            ours = failure["model"] != pairing.model.name  # the host's will raise its own error
            if ours and failure["error"] == ModelRejectedError.__name__:
                raise revive(failure)
        if host_thread.used(FORGET, host_thread.this_turn(request.messages)):
            state["request"] = MemoryRequest(
                kind="forget", outcome="erased", memory_ids=[], everything=False
            )
            state |= {"episodes": [], "facts": []}
        seen = as_theirs(state)
        request = request.override(
            messages=_for_the_model(request, state), state=cast("Any", {**request.state, **seen})
        )
        own = [request.system_message] if request.system_message else []
        host = Host(pairing.model, [*own, *request.messages], _tool_tokens(request))

        def new_run() -> Run:
            return Run(pairing.agent, request.runtime, get_config(), state["failures"], host)

        # Each call of a turn is planned, since tool results take room and the model may change.
        state |= self._stages["plan"](state, planning := new_run())
        state["trace"] = state["trace"] + planning.report("plan")["trace"]
        return state, new_run(), request

    def _understand(self, state: Any, pairing: _Pairing, runtime: Runtime[Any]) -> Update:
        known = pairing.understanding.invoke(
            {"messages": state["messages"], **state["unread"]},
            context=Context.of(runtime.context).model_copy(update={"opens": False}),
        )
        if not known["error"] and lacks_its_store(known):
            raise revive(known["store_failure"])
        if not known["error"] and known["risk"]["level"] != "crisis":  # that stage raises its own
            Run(pairing.agent, runtime, get_config()).alert(known["risk"])
        return {key: value for key, value in known.items() if key != "messages"}

    def _answer_crisis(self, state: State, run: Run) -> ExtendedModelResponse[Any]:
        """The graph's own crisis stage. The model is offered no tool, and the run ends here."""
        written = self._stages["crisis"](state, run)
        state["prompt"] = written.get("prompt", [])
        return _end_with(convert_to_messages(written["messages"])[-1], "crisis", state, run)

    def _guard(self, request: Request, state: State, run: Run) -> tuple[GuardedCall, Request]:
        assert state["plan"]
        (notes,) = reply_prompt(state, run).render(state["plan"])
        state["prompt"] = as_data([notes])  # the rest is the host's, tool results included
        call = GuardedCall(notes.text, state, run, lambda chat: self._paired_with(chat).model)
        return call, call.request(request)

    def _recover(self, error: Exception, state: State, run: Run) -> ExtendedModelResponse[Any]:
        """Someone at risk gets the fixed words. Anyone else's message is kept."""
        if run.meter.error is None:  # it is not the model that failed
            raise error
        if isinstance(run.meter.error, SelfHarmFilterError):
            state.update(cast("State", answer_filtered(state, run)))
            return _end_with(state["messages"][-1], "response", state, run)
        if (rules := rules_for(state, run, "")).survives_failure:
            reply = guarded_model(None, rules, state, run).invoke("")
            return _end_with(reply, "response", state, run)
        self._stages["remember"](state, run)
        raise error

    def _memory_tools(self, runtime: ToolRuntime[Any]) -> MemoryTools:
        run = Run(self._agent, cast("Runtime[Any]", runtime), runtime.config)
        if run.context.incognito or not run.user_id:
            raise InputError("Memory is off in this conversation.")
        return MemoryTools(Memory.over(run.backend), run.user_id)


def _for_the_model(request: Request, state: Any) -> list[Any]:
    messages: list[Any] = request.messages
    if not state["turn"]["private"]:
        messages = host_thread.on_record(messages, had_private=bool(state["off_record"]))
    if state["request"] and state["request"]["outcome"] == "erased":  # the thread still holds it
        messages = host_thread.without_retellings(host_thread.this_turn(messages))
    return host_thread.with_secrets_masked(messages)


def _without_a_model(state: Any, run: Run) -> Update:
    """The screen's reading stands, and the fixed words answer any risk in it."""
    if not is_new(state["risk"]):
        return {}
    run.alert(state["risk"])
    script = script_for(state, run)
    reply = AIMessage(left_to_say(state | {"cognition": {}}, script, "", railed=False))
    return {"messages": [reply], "help": help_for(state, run)}


def _tool_tokens(request: Request) -> int:
    tools = (t if isinstance(t, dict) else convert_to_openai_tool(t) for t in request.tools)
    return sum(count_tokens(str(tool)) for tool in tools)


def _finish(
    response: Response, node: str, state: State, run: Run, **more: str
) -> ExtendedModelResponse[Any]:
    trace = state["trace"] + run.report(node)["trace"]
    update = as_theirs({**state, "trace": trace}) | {"mosaic_prompt": state["prompt"], **more}
    return ExtendedModelResponse(response, Command(update=update))


def _end_with(reply: BaseMessage, node: str, state: State, run: Run) -> ExtendedModelResponse[Any]:
    return _finish(ModelResponse([reply]), node, state, run, jump_to="end")
