"""A node type: the one object that knows a kind of step's config, checks and work."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from myapp.automations.language.filling import Filler
from myapp.automations.language.references import is_template
from myapp.core.actor import Actor
from myapp.core.errors import Invalid
from myapp.core.json_schema import Schema, flat_schema
from myapp.core.schemas import Input
from myapp.core.util import codec

Config = Mapping[str, Any]
# Where in the config, such as `data.stage`, and what is wrong there.
Faults = Iterator[tuple[str, str]]


@dataclass(frozen=True)
class Call:
    """What a step is given besides its config."""

    actor: Actor
    run_id: str
    position: int
    # The same for every attempt at this step, and for no other.
    key: str
    filler: Filler
    # The node's config as it was written.
    template: Config
    dry: bool
    # Whether what the step reads must stay as it is until the transaction ends.
    holding: bool = False


class StepFailed(Invalid):
    def __init__(
        self, message: str, *, retryable: bool = False, output: Config | None = None
    ) -> None:
        super().__init__(message)
        self.retryable = retryable
        self.output = output or {}


class NodeType:
    name: str
    label: str
    # A Bootstrap Icons name.
    icon: str
    group: str
    description: str
    config: type[Input]
    # The first is where a new step is attached.
    handles: Sequence[str] = ("out", "error")
    outputs: Sequence[str] = ()
    # What a new node of this type starts with in the editor.
    starts_with: Config = {}
    # Other names that people and models give its settings, and the setting that each means.
    synonyms: Mapping[str, str] = {}
    is_trigger = False
    # It may be slow, so it runs outside any transaction, under a lease.
    slow = False
    # It spends its time waiting for a server that takes many requests at once.
    only_waits = False
    # What it does cannot be rolled back, so a dry run leaves it out.
    irreversible = False
    # It changes records or pages.
    writes = False
    # It reads them, and can keep what it read from changing. See `graph.spans`.
    can_hold = False
    # The run sleeps after it, until the `until` of its output.
    sleeps = False
    # What its config may come to, once it is filled in.
    max_bytes = codec.MAX_JSON_BYTES

    @cached_property
    def schema(self) -> Schema:
        return flat_schema(self.config)

    def respelled(self, config: Config) -> dict[str, Any]:
        """The config as it is stored. A synonym beside its setting stays, and so is refused."""
        usual = dict(config)
        for synonym, name in self.synonyms.items():
            if synonym in usual and name not in usual:
                usual[name] = usual.pop(synonym)
        return usual

    def fill(self, call: Call) -> dict[str, Any]:
        """The config with its references filled in. It is recorded, so it holds no secret."""
        filled: dict[str, Any] = call.filler.fill(call.template)
        return filled

    def parsed(self, filled: dict[str, Any]) -> Any:
        return self.config.parse(filled)

    def run(self, call: Call, config: Any) -> Any:
        """Do the step with its parsed config, and return its output as JSON values."""
        raise NotImplementedError

    def handle_for(self, output: Any) -> str:
        return "out"

    def woken(self, run_id: str, position: int, output: Any) -> str | None:
        """For a step that sleeps, when it goes on: why it has failed, if it has."""
        return None

    def outputs_of(self, config: Config) -> list[str]:
        return list(self.outputs)

    def is_about_records(self, config: Config) -> bool:
        """For a trigger: whether its payload has a `record`."""
        return False

    def sample(self, config: Config) -> dict[str, Any]:
        """For a trigger: what a test's payload holds unless it is given."""
        return {}

    def remark(self, output: Any) -> str | None:
        """What a run that succeeds must still say of this step. It holds none of the step's data."""
        return None

    def faults(self, actor: Actor, config: Config) -> Faults:
        """What is wrong beyond the config's shape, which may itself be wrong."""
        return iter(())

    def summary(self, config: Config) -> str:
        """A few words under the node's name."""
        return ""

    def contacts(self, config: Config) -> list[str]:
        """The outside addresses that it reaches, as sentences."""
        return []


def fixed_text(config: Config, key: str) -> str:
    """A setting that is known before the run; otherwise empty."""
    value = config.get(key)
    return value if isinstance(value, str) and not is_template(value) else ""


def as_list(value: object) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]
