from myapp.accounts.permissions import MANAGE_OWN_TOKENS
from myapp.core.area import Area
from myapp.core.guards import requires
from myapp.core.navigation import Destination
from myapp.mcp.permissions import MANAGE_MCP, PERMISSIONS

mcp = Area(
    "mcp",
    __name__,
    title="MCP",
    permissions=PERMISSIONS,
    destinations=[
        Destination(
            "Connect an agent",
            "/account/connect",
            "robot",
            "How to connect Claude, ChatGPT, Cursor or VS Code, and which tools they would see.",
            requires(MANAGE_OWN_TOKENS),
            section="account",
            order=40,
        ),
        Destination(
            "MCP access",
            "/admin/mcp",
            "hdd-network",
            "Which areas outside agents can reach.",
            requires(MANAGE_MCP),
            section="admin",
            order=20,
        ),
        Destination(
            "Approval",
            "/admin/approval",
            "shield-check",
            "The roles, apps and models for which outside agents must ask before they write.",
            requires(MANAGE_MCP),
            section="admin",
            order=22,
        ),
    ],
)
