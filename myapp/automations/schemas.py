"""Arguments and results of the automation tools."""

from datetime import datetime
from typing import Annotated, Any, Literal, get_args

from pydantic import Field, StringConstraints, field_validator

from myapp.core.schemas import Input, Items, Notice, Output, PageArguments, optional

MAX_NODES = 200
MAX_EDGES = 600
MAX_LOOP_ITEMS = 10_000
MAX_LIST_BYTES = 32 * 2**20
STEPS_PER_RESULT = 2500

Handle = Literal["out", "true", "false", "each", "done", "error"]
Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=200)]
Description = Annotated[str, StringConstraints(strip_whitespace=True, max_length=2000)]


class Node(Input):
    id: str = Field(description="Letters, digits, _ and -. Later steps refer to it.")
    type: str = Field(description="From automation_list_node_types.")
    config: dict[str, Any] = {}
    label: str = Field(default="", max_length=200, description="A name for people.")


class Edge(Input):
    source: str
    target: str
    handle: str = Field(default="out", json_schema_extra={"enum": list(get_args(Handle))})

    @field_validator("handle", mode="before")
    @classmethod
    def _as_word(cls, handle: object) -> object:
        return str(handle).strip().lower() or "out" if isinstance(handle, str | bool) else handle


class Graph(Input):
    nodes: list[Node] = Field(max_length=MAX_NODES)
    edges: list[Edge] = Field(default=[], max_length=MAX_EDGES)

    def as_json(self) -> dict[str, Any]:
        return {
            "nodes": [
                node.model_dump(exclude=None if node.label else {"label"}) for node in self.nodes
            ],
            "edges": [edge.model_dump() for edge in self.edges],
        }


class ListAutomations(PageArguments):
    search: str | None = Field(default=None, max_length=500)


class AutomationId(Input):
    id: str


class CreateAutomation(Input):
    name: Name
    description: Description = ""
    graph: Graph


class UpdateAutomation(AutomationId):
    name: Name | None = None
    description: Description | None = None
    graph: Graph | None = Field(default=None, description="Replaces the whole graph.")
    version: int | None = Field(default=None, description="Refuse if it has changed since.")


class EnableAutomation(AutomationId):
    enabled: bool = True


class StartTest(AutomationId):
    payload: dict[str, Any] = Field(
        default={}, description="What {{ trigger }} holds, shaped like the trigger's own payload."
    )
    record_id: str | None = Field(
        default=None, description="For a trigger on records: make the payload from this one."
    )
    run_id: str | None = Field(default=None, description="Use this earlier run's payload.")
    dry_run: bool = Field(default=False, description="Keep no change, and contact nothing.")


class GetRun(Input):
    run_id: str
    wait_seconds: int = Field(default=0, ge=0, le=10, description="Wait this long for it to end.")
    node_id: str | None = Field(default=None, description="Only this node's steps, with inputs.")
    offset: int = Field(default=0, ge=0, le=10**9, description="Leave out the first steps.")


class NewSecret(Input):
    name: Annotated[str, StringConstraints(strip_whitespace=True, max_length=64)]
    value: Annotated[str, StringConstraints(strip_whitespace=True, max_length=8000)]
    hosts: list[str] = Field(max_length=20)


class AutomationState(Output):
    id: str
    name: str
    enabled: bool
    version: int
    url: str
    warnings: Annotated[list[str] | None, optional("What to mend or to know first.")] = None


class AutomationSummary(AutomationState):
    description: str
    trigger: dict[str, Any]


class AutomationDetail(AutomationSummary):
    class RecentRun(Output):
        run_id: str
        status: str
        created_at: datetime

    graph: dict[str, Any]
    runs_as: str
    opt_ins: list[str]
    next_run_at: Annotated[datetime | None, optional()] = None
    recent_runs: list[RecentRun]


class ConfigField(Output):
    key: str
    type: str
    required: bool
    description: Annotated[str | None, optional()] = None
    choices: Annotated[list[Any] | None, optional()] = None
    default: Annotated[Any, optional()] = None
    fields: Annotated[list[str] | None, optional("The keys of an object, or of each item.")] = None


class NodeTypeInfo(Output):
    type: str
    label: str
    description: str
    config: list[ConfigField]
    handles: list[str]
    outputs: list[str]


class NodeTypes(Items[NodeTypeInfo]):
    guide: str


class EventInfo(Output):
    event: str
    label: str
    payload: dict[str, str]


class Started(Output):
    run_id: str
    url: str


class StepInfo(Output):
    node_id: str
    status: str
    output: Any
    error: str | None
    input: Annotated[Any, optional()] = None
    iteration: Annotated[str | None, optional("Which item of a loop, from 0.")] = None
    attempts: int
    duration_ms: float | None


class RunInfo(Output):
    run_id: str
    automation_id: str
    status: str
    error: str | None
    dry_run: bool
    steps: list[StepInfo]
    next_offset: Annotated[int | None, optional()] = None
    url: str
    notice: Notice = None
