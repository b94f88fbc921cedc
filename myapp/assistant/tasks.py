import logging

from myapp.assistant import catalog, erasure, search  # noqa: F401 Importing erasure attaches its job.
from myapp.assistant.area import assistant
from myapp.assistant.custom.listing import refresh_tools
from myapp.core.db.transactions import transaction
from myapp.core.errors import Unavailable
from myapp.core.jobs.queue import RunningJob

log = logging.getLogger(__name__)


@assistant.job("assistant.refresh_tool_servers")
def refresh_tool_servers(_job: RunningJob) -> None:
    for server in catalog.servers().values():
        try:
            refresh_tools(server)
        except Unavailable as error:
            log.warning("The tool server %s was not listed: %s", server.name, error.message)


@assistant.every(seconds=600)
def look_for_new_tools() -> None:
    """As a job, so that a slow server holds up no other housekeeping."""
    if catalog.servers():
        with transaction():
            refresh_tool_servers.enqueue({})


@assistant.every(seconds=60)
def index_conversations() -> None:
    search.index_changed(limit=200)
