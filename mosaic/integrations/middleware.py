"""MOSAIC's perception, memory and safety around a `create_agent` app's own model and tools."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import replace
from typing import Annotated, Any, NotRequired, cast

from langchain.agents.middleware import (
    AgentMiddleware,
    AgentState,
    ExtendedModelResponse,
    ModelRequest,
    ModelResponse,
)
from langchain.agents.middleware.types import OmitFromInput, PrivateStateAttr
from langchain_core.messages import (
    AIMessage,
    AnyMessage,
    BaseMessage,
    RemoveMessage,
    SystemMessage,
    convert_to_messages,
)
from langchain_core.runnables.config import run_in_executor
from langchain_core.utils.function_calling import convert_to_openai_tool
from langgraph.channels import UntrackedValue
from langgraph.config import get_config
from langgraph.runtime import Runtime
from langgraph.types import Command

from mosaic.context import Context
from mosaic.errors import ModelError, ModelRejectedError, SelfHarmFilterError
from mosaic.graph.adapter import Node
from mosaic.graph.build import stages_with
from mosaic.graph.routing import lacks_its_store
from mosaic.graph.understanding import build_understanding
from mosaic.integrations.ownership import Owned
from mosaic.memory.conversation import is_private, new_reply_id, split_turns
from mosaic.memory.retrieval.ranking import Reranker, rerank
from mosaic.models.chat import GivenModels, RoleModel
from mosaic.runtime.agent import Agent
from mosaic.runtime.replying import as_data, reply_prompt
from mosaic.runtime.rules import answer_filtered, guarded_model, rules_for
from mosaic.runtime.run import Host, Run, Update, revive
from mosaic.safety.events import RiskCallback
from mosaic.safety.guard import GuardedChatModel, Rules
from mosaic.settings import Settings
from mosaic.state import (
    Cognition,
    Episode,
    Fact,
    Help,
    Perception,
    Plan,
    PromptMessage,
    Risk,
    State,
    Step,
    empty_pool,
)
from mosaic.text.masking import masked
from mosaic.text.tokens import count_tokens

Request = ModelRequest[Any]
Response = ModelResponse[Any]


class MosaicState(AgentState[Any]):
    """What the middleware leaves in the agent's state."""

    perception: NotRequired[Annotated[Perception, OmitFromInput]]
    cognition: NotRequired[Annotated[Cognition, OmitFromInput]]
    episodes: NotRequired[Annotated[list[Episode], OmitFromInput]]
    facts: NotRequired[Annotated[list[Fact], OmitFromInput]]
    plan: NotRequired[Annotated[Plan | None, OmitFromInput]]
    risk: NotRequired[Annotated[Risk, OmitFromInput]]
    help: NotRequired[Annotated[list[Help], OmitFromInput]]
    notice: NotRequired[Annotated[str | None, OmitFromInput]]
    trace: NotRequired[Annotated[list[Step], OmitFromInput]]
    mosaic: NotRequired[Annotated[dict[str, Any], Owned, PrivateStateAttr]]
    mosaic_prompt: NotRequired[Annotated[list[PromptMessage], UntrackedValue, PrivateStateAttr]]


_PUBLIC = (
    "perception",
    "cognition",
    "episodes",
    "facts",
    "plan",
    "risk",
    "help",
    "notice",
    "trace",
)
_PRIVATE = (
    *("turn", "seeds", "perspectives", "pool", "request", "minds", "owner"),
    *("failures", "error", "store_failure"),
)


class MosaicMiddleware(AgentMiddleware[MosaicState, Any]):
    """Runs the graph's stages once a user turn, and guards what the agent's model says.

    The arguments are those of `create_graph`. `model` is for cognition; the agent's own model
    writes the replies.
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
    ) -> None:
        settings = settings or Settings()
        endpoint = settings.endpoint("cognition")
        if model is None and not endpoint.model and settings.profile == "default":
            # An app with a model of its own should not have to run a second one.
            method = settings.method.model_copy(update={"cognition": "encoder"})
            settings = settings.model_copy(update={"method": method})
        self._agent = Agent(settings, model, reranker, on_risk, host_writes=True)
        # The host's model takes the place of a `response` or a `concern` stage.
        self._agent.own_stages = frozenset(nodes or ()) - {"response", "concern"}
        self._stages = stages_with(nodes)
        self._understanding = build_understanding(self._agent, self._stages).compile(
            checkpointer=False
        )

    def before_agent(self, state: MosaicState, runtime: Runtime[Any]) -> Update:
        carried = {key: state.get("mosaic", {}).get(key) for key in ("turn", "owner", "minds")}
        known = self._understanding.invoke(
            {"messages": state["messages"], **carried},
            context=Context.of(runtime.context).model_copy(update={"opens": False}),
        )
        if not known["error"] and lacks_its_store(cast("State", known)):
            raise revive(known["store_failure"])
        before, after = ({m.id: m for m in each["messages"]} for each in (state, known))
        if not known["error"] and known["risk"]["level"] != "crisis":  # that stage raises its own
            self._run(known, runtime).alert(known["risk"])
        return {
            **{key: known[key] for key in _PUBLIC if key in known},
            "mosaic": {key: known.get(key) for key in _PRIVATE},
            "messages": [
                after.get(id_) or RemoveMessage(str(id_))
                for id_, message in before.items()
                if after.get(id_) != message
            ],
        }

    def wrap_model_call(
        self, request: Request, handler: Callable[[Request], Response]
    ) -> ExtendedModelResponse[Any]:
        state, run = self._resume(request)
        if state["risk"]["level"] == "crisis":
            return self._answer_crisis(state, run)
        try:
            return _finish(handler(self._guard(request, state, run)), state, run)
        except ModelError as error:
            return self._recover(error, state, run)

    def after_agent(self, state: MosaicState, runtime: Runtime[Any]) -> Update:
        known = _as_ours(state)
        run, last = self._run(known, runtime), state["messages"][-1]
        added = []
        # A run that ends on a tool's result or on structured output has not said the fixed words.
        unvoiced = known["risk"]["level"] == "concern" and not _is_guarded_text(last, known)
        if unvoiced and (closing := rules_for(known, run, "").closing(" ")):
            added.append(last := AIMessage(closing, id=known["turn"]["reply_id"]))
        if isinstance(last, AIMessage):
            known["reply"] = last.text
            known["turn"] = {**known["turn"], "reply_id": last.id or known["turn"]["reply_id"]}
        self._stages["remember"](known, run)
        return {"messages": added}

    async def abefore_agent(self, state: MosaicState, runtime: Runtime[Any]) -> Update:
        return await run_in_executor(None, self.before_agent, state, runtime)

    async def awrap_model_call(
        self, request: Request, handler: Callable[[Request], Awaitable[Response]]
    ) -> ExtendedModelResponse[Any]:
        state, run = await run_in_executor(None, self._resume, request)
        if state["risk"]["level"] == "crisis":
            return await run_in_executor(None, self._answer_crisis, state, run)
        guarded = await run_in_executor(None, self._guard, request, state, run)
        try:
            return _finish(await handler(guarded), state, run)
        except ModelError as error:
            return await run_in_executor(None, self._recover, error, state, run)

    async def aafter_agent(self, state: MosaicState, runtime: Runtime[Any]) -> Update:
        return await run_in_executor(None, self.after_agent, state, runtime)

    def _run(
        self, state: Mapping[str, Any], runtime: Runtime[Any], host: Host | None = None
    ) -> Run:
        return Run(self._agent, runtime, get_config(), state["failures"] or [], host)

    def _resume(self, request: Request) -> tuple[State, Run]:
        state = _as_ours(request.state)
        if failure := state["error"]:  # raised only now, when the refused input has left the thread
            raise revive(failure)
        rejections = [f for f in state["failures"] if f["error"] == ModelRejectedError.__name__]
        if rejections and state["risk"]["level"] == "none":
            raise revive(rejections[0])
        own = [request.system_message] if request.system_message else []
        model = RoleModel.given(request.model, self._agent.settings)
        host = Host(model, [*own, *_on_record(request, state)], _tool_tokens(request))
        # Each call of a turn is planned, since tool results take room and the model may change.
        planning = self._run(state, request.runtime, host)
        state.update(cast("State", self._stages["plan"](state, planning)))
        state["trace"] = state["trace"] + planning.report("plan")["trace"]
        return state, self._run(state, request.runtime, host)

    def _answer_crisis(self, state: State, run: Run) -> ExtendedModelResponse[Any]:
        """The graph's own crisis stage. The model is offered no tool, and the run ends here."""
        written = self._stages["crisis"](state, run)
        state["prompt"] = written.get("prompt", [])
        return _end_with(convert_to_messages(written["messages"])[-1], "crisis", state, run)

    def _guard(self, request: Request, state: State, run: Run) -> Request:
        """The request with our notes and the guard."""
        assert state["plan"]
        assert run.host
        (notes,) = reply_prompt(state, run).render(state["plan"])
        state["prompt"] = as_data([notes])  # the rest is the host's, tool results included
        own = request.system_message or SystemMessage("")
        if isinstance(own.content, str):
            system = own.model_copy(update={"content": f"{own.content}\n\n{notes.text}".strip()})
        else:
            blocks = [*own.content, {"type": "text", "text": notes.text}]
            system = own.model_copy(update={"content": blocks})
        messages = _on_record(request, state)
        known = "\n".join(message.text for message in (system, *messages))
        rules = rules_for(state, run, known)
        if request.response_format is not None:  # fixed words inside the JSON would break it
            rules = Rules(rules.fault_in)
        elif request.messages[-1].type != "human":  # the turn has had its opening
            rules = replace(rules, opening="")
        guard = GuardedChatModel(
            inner=run.host.model,
            rules=rules,
            meter=run.meter,
            message_id=new_reply_id(state["turn"]["id"], private=state["turn"]["private"]),
            profile=request.model.profile,
        )
        return request.override(model=guard, system_message=system, messages=messages)

    def _recover(self, error: ModelError, state: State, run: Run) -> ExtendedModelResponse[Any]:
        """Someone at risk gets the fixed words. Anyone else's message is kept."""
        rules = rules_for(state, run, "")
        if isinstance(error, SelfHarmFilterError):
            state.update(cast("State", answer_filtered(state, run)))
            return _end_with(state["messages"][-1], "response", state, run)
        if rules.survives_failure:
            run.meter.error = error
            return _end_with(
                guarded_model(None, rules, state, run).invoke(""), "response", state, run
            )
        self._stages["remember"](state, run)
        raise error.__cause__ or error from None


def _on_record(request: Request, state: State) -> list[AnyMessage]:
    """A reply that will be stored must not echo what was said incognito."""
    turns = [] if state["turn"]["private"] else split_turns(request.messages, None, None)
    off_record = {id(message) for turn in turns if is_private(turn) for message in turn.messages}
    kept = [message for message in request.messages if id(message) not in off_record]
    if (done := state.get("request")) and done["outcome"] == "erased":  # the thread still holds it
        kept = kept[max(at for at, message in enumerate(kept) if message.type == "human") :]
    return [_masked(message) if message.type == "human" else message for message in kept]


def _masked(message: AnyMessage) -> AnyMessage:
    if not isinstance(message.content, str):
        return message
    return message.model_copy(update={"content": masked(message.content)})


def _is_guarded_text(last: BaseMessage, state: Mapping[str, Any]) -> bool:
    return last.type == "ai" and state.get("structured_response") is None


def _tool_tokens(request: Request) -> int:
    tools = (t if isinstance(t, dict) else convert_to_openai_tool(t) for t in request.tools)
    return sum(count_tokens(str(tool)) for tool in tools)


def _as_ours(state: Mapping[str, Any]) -> State:
    # A run that an earlier version paused for approval has a checkpoint without these keys.
    known = {"store_failure": None, "request": None, **state["mosaic"]}
    known["pool"] = empty_pool() | (known.get("pool") or {})
    if turn := known["turn"]:
        known["turn"] = {"opening": "", "carried_risk": turn.get("standing"), **turn}
    return cast("State", {**state, **known, "reply": "", "prompt": state.get("mosaic_prompt", [])})


def _update(node: str, state: State, run: Run) -> Update:
    known: Mapping[str, Any] = state
    return {
        **{key: known[key] for key in ("plan", "episodes", "facts", "risk", "help")},
        "mosaic": {key: known[key] for key in _PRIVATE},
        "mosaic_prompt": state["prompt"],
        "trace": state["trace"] + run.report(node)["trace"],
    }


def _finish(response: Response, state: State, run: Run) -> ExtendedModelResponse[Any]:
    return ExtendedModelResponse(response, Command(update=_update("response", state, run)))


def _end_with(reply: BaseMessage, node: str, state: State, run: Run) -> ExtendedModelResponse[Any]:
    update = _update(node, state, run) | {"jump_to": "end"}
    return ExtendedModelResponse(ModelResponse([reply]), Command(update=update))
