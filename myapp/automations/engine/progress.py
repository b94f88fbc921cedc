"""Where a run stands in its graph. It is saved with each step, and knows nothing of the database."""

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


@dataclass
class Progress:
    frames: list[Frame]
    # For each node, the position of its latest step. A loop's steps are forgotten at each pass.
    positions: dict[str, int] = field(default_factory=dict)
    steps: int = 0
    bytes: int = 0

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> Self:
        frames = [Frame(**frame) for frame in saved["frames"]]
        return cls(frames, saved["positions"], saved["steps"], saved["bytes"])

    def as_json(self) -> dict[str, Any]:
        return vars(self) | {"frames": [vars(frame) for frame in self.frames]}

    @property
    def frame(self) -> Frame:
        return self.frames[-1]

    @property
    def iteration(self) -> str:
        return ".".join(str(frame.index) for frame in self.frames[1:])

    def next_node(self, plan: Plan, now: float) -> str | None:
        """None once the run is over, or while all that is left waits on a delay."""
        while not self.frame.todo and self.frame.loop:
            self._end_pass(plan)
        todo, asleep = self.frame.todo, self.frame.asleep
        # Where branches join, the step runs once, after every branch that can still reach it.
        ready = (node for node in todo if plan.upstream[node].isdisjoint(todo))
        return next((node for node in ready if asleep.get(node, now) <= now), None)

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
        frame.index += 1
        if frame.index < frame.count:
            frame.todo = plan.targets(frame.loop, "each")
        else:
            self.frames.pop()
            self.follow(plan, frame.loop, "done")
