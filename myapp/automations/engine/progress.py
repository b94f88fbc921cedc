"""Where a run stands in its graph. It is saved with each step, and knows nothing of the database."""

from collections.abc import Container
from dataclasses import dataclass, field
from typing import Any, Self

from myapp.automations.graph.plan import Plan


@dataclass
class Frame:
    """The graph's top level, or one pass through a loop."""

    # The nodes that a taken edge leads to, and that have not finished.
    todo: list[str]
    # Those of them that are waiting, with the timestamp at which each goes on.
    asleep: dict[str, float] = field(default_factory=dict)
    loop: str = ""
    index: int = 0
    count: int = 0
    # False from the start of a pass until its first step.
    begun: bool = True
    # This pass's record, where it has changed since the Find that the loop goes through.
    item: dict[str, Any] | None = None


@dataclass
class Progress:
    frames: list[Frame]
    # For each node, the position of its latest step. A loop's steps are forgotten at each pass.
    positions: dict[str, int] = field(default_factory=dict)
    steps: int = 0
    bytes: int = 0
    # What a run that succeeds still has to say, such as that a limit cut a result.
    remarks: list[str] = field(default_factory=list)
    # While all that is left sleeps: the id that the job which is to wake it carries.
    alarm: str | None = None
    # When the run's data was last given the present names of fields and choices.
    renamed_at: str | None = None

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> Self:
        rest = {name: value for name, value in saved.items() if name != "frames"}
        return cls([Frame(**frame) for frame in saved["frames"]], **rest)

    def as_json(self) -> dict[str, Any]:
        return vars(self) | {"frames": [vars(frame) for frame in self.frames]}

    @property
    def frame(self) -> Frame:
        return self.frames[-1]

    @property
    def iteration(self) -> str:
        return ".".join(str(frame.index) for frame in self.frames[1:])

    def next_node(self, plan: Plan, now: float, last: Container[str] = ()) -> str | None:
        """None once the run is over, or while all that is left sleeps. `last` give way to others."""
        while not self.frame.todo and self.frame.loop:
            self._end_pass(plan)
        todo, asleep = self.frame.todo, self.frame.asleep
        # Where branches join, the step runs once, after every branch that can still reach it.
        ready = (node for node in todo if plan.upstream[node].isdisjoint(todo))
        awake = (node for node in ready if asleep.get(node, now) <= now)
        return min(awake, key=lambda node: node in last, default=None)

    def follow(self, plan: Plan, node_id: str, handle: str) -> None:
        self.frame.todo.remove(node_id)
        self.frame.asleep.pop(node_id, None)
        self.frame.todo += [
            target for target in plan.targets(node_id, handle) if target not in self.frame.todo
        ]

    def enter_loop(self, loop: str, count: int) -> None:
        self.frames.append(Frame([], loop=loop, index=-1, count=count))

    def _end_pass(self, plan: Plan) -> None:
        frame = self.frame
        for node_id in plan.bodies[frame.loop]:
            self.positions.pop(node_id, None)
        frame.index, frame.begun, frame.item = frame.index + 1, False, None
        if frame.index < frame.count:
            frame.todo = plan.targets(frame.loop, "each")
        else:
            self.frames.pop()
            self.follow(plan, frame.loop, "done")
