from myapp.core.permissions import Permission

MANAGE_MCP = "mcp.manage"

PERMISSIONS = [
    Permission(
        MANAGE_MCP,
        "Choose which areas outside agents can reach",
        writes=True,
        browser_only=True,
        group="Administration",
    )
]
