"""An area: a blueprint that also carries its permissions, tools, jobs and events."""

import logging
from collections.abc import Callable, Iterable, Sequence
from functools import cache, wraps
from typing import Any, Literal, TypeVar

from flask import Blueprint
from flask.typing import RouteCallable

from myapp.core.actor import Actor
from myapp.core.audit.activity import Entry
from myapp.core.audit.subjects import Event, SubjectType
from myapp.core.definitions import AnyDefinition, In
from myapp.core.guards import Gate, access_of
from myapp.core.jobs.queue import Handler, JobKind, Routine
from myapp.core.navigation import Destination
from myapp.core.permissions import Permission
from myapp.core.resources import AnyPrompt, AnyResource, Prompt, Resource
from myapp.core.tools import AnyTool, Out, Tool
from myapp.core.web.overlaps import saving_in_turn
from myapp.core.web.repeats import acting_once
from myapp.core.web.session import current_actor

log = logging.getLogger(__name__)

Exposure = Literal["default", "optional", "never"]
Forecast = Callable[[Actor, Sequence[Entry]], Iterable[str]]
Traces = Callable[[Entry], Iterable[str]]
ListingFilter = Callable[[Actor, AnyDefinition], bool]
Chore = TypeVar("Chore", bound=Callable[[], object])


class Area(Blueprint):
    """`mcp` says whether `/mcp` serves its tools: from the start, once an admin says so, or never."""

    def __init__(
        self,
        name: str,
        import_name: str,
        *,
        title: str,
        mcp: Exposure = "never",
        permissions: Sequence[Permission] = (),
        destinations: Sequence[Destination] = (),
        **blueprint_options: Any,
    ) -> None:
        super().__init__(name, import_name, **blueprint_options)
        self.title = title
        self.mcp = mcp
        # Set when the app is assembled, on every area that is not built in.
        self.is_plugin = False
        self.permissions = list(permissions)
        self.destinations = list(destinations)
        self.dropped_routes: list[str] = []
        self.tools: list[AnyTool] = []
        self.resources: list[AnyResource] = []
        self.prompts: list[AnyPrompt] = []
        self.listing_filters: list[ListingFilter] = []
        self.subject_types: list[SubjectType] = []
        self.events: list[Event] = []
        self.jobs: list[JobKind] = []
        self.routines: list[Routine] = []
        self.gates: list[tuple[str, Gate]] = []
        # Permissions that come from configuration, such as one for each data model.
        self.permission_sources: list[Callable[[], Iterable[Permission]]] = []
        # What else would follow from a write's entries, in sentences for its Confirm card.
        self.forecasts: list[Forecast] = []
        # For each action that erases, the texts by which other areas know their copies: its ids.
        self.erasures: dict[str, Traces] = {}
        # Templates that the layout includes on every page, or on a record's: slot name to template.
        self.slots: dict[Literal["sidebar", "topbar", "overlay", "record"], str] = {}

    def add_url_rule(
        self,
        rule: str,
        endpoint: str | None = None,
        view_func: RouteCallable | None = None,
        provide_automatic_options: bool | None = None,
        **options: Any,
    ) -> None:
        """Pass the browser's actor to a guarded view, and drop a view that declares no access."""
        if access_of(view_func) and view_func:
            view_func = _given_actor(view_func)
        elif not getattr(view_func, "checks_own_credentials", False):
            log.error("The route %s of %s is dropped: it declares no access", rule, self.name)
            self.dropped_routes.append(rule)
            return
        super().add_url_rule(rule, endpoint, view_func, provide_automatic_options, **options)

    def tool(
        self, name: str, *, label: str, area: str | None = None, **options: Any
    ) -> Callable[[Callable[[Actor, In], Out]], Tool[In, Out]]:
        """Declare a tool; see `Tool` for the options. Its docstring is what a model reads."""

        def declare(function: Callable[[Actor, In], Out]) -> Tool[In, Out]:
            tool = Tool(name, label, function, area or self.name, **options)
            self.tools.append(tool)
            return tool

        return declare

    def resource(
        self, uri: str, *, label: str, **options: Any
    ) -> Callable[[Callable[[Actor, In], Any]], Resource[In]]:
        """Declare something that MCP clients can read by URI; see `Resource` for the options."""

        def declare(function: Callable[[Actor, In], Any]) -> Resource[In]:
            self.resources.append(Resource(uri, label, function, self.name, **options))
            return self.resources[-1]

        return declare

    def prompt(
        self, name: str, *, label: str, **options: Any
    ) -> Callable[[Callable[[Actor, In], Any]], Prompt[In]]:
        """Declare a ready-made request that MCP clients offer to their user; see `Prompt`."""

        def declare(function: Callable[[Actor, In], Any]) -> Prompt[In]:
            self.prompts.append(Prompt(name, label, function, self.name, **options))
            return self.prompts[-1]

        return declare

    def filter_listings(self, keep: ListingFilter) -> ListingFilter:
        """Decide which tools, resources and prompts, of any area, an agent is offered."""
        self.listing_filters.append(keep)
        return keep

    def job(
        self, name: str, *, attempts: int = 1, transactional: bool = False, concurrency: int = 8
    ) -> Callable[[Handler], JobKind]:
        """Declare background work. A handler that raises is tried `attempts` times, with backoff.

        A `ServiceError` that is not retryable ends the job at once. See `JobKind` for the options.
        """

        def declare(handler: Handler) -> JobKind:
            kind = JobKind(name, handler, attempts, transactional, concurrency)
            self.jobs.append(kind)
            return kind

        return declare

    def every(self, *, seconds: float) -> Callable[[Chore], Chore]:
        """Declare housekeeping. Every worker runs it, so it must be safe to run twice at once."""

        def declare(chore: Chore) -> Chore:
            self.routines.append(Routine(chore, seconds))
            return chore

        return declare

    def gate(self, name: str) -> Callable[[Gate], Gate]:
        """Supply the host's check for a gate such as `events:authorize`."""

        def declare(check: Gate) -> Gate:
            self.gates.append((name, check))
            return check

        return declare


@cache  # So that one view can have several routes.
def _given_actor(view: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(view)
    def with_actor(**path_arguments: Any) -> Any:
        return acting_once(lambda: saving_in_turn(lambda: view(current_actor(), **path_arguments)))

    return with_actor
