from myapp.core.audit.activity import Entry
from myapp.core.audit.subjects import Change, Link, plain_changes, shown_with
from myapp.mcp.area import mcp
from myapp.mcp.permissions import MANAGE_MCP


def _exposure(entry: Entry) -> Change:
    return Change(entry.action, Link("MCP access", "/admin/mcp"), plain_changes(entry))


mcp.subject_types.append(shown_with("exposure", MANAGE_MCP, _exposure))
