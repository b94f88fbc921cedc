from myapp.core.area import Area
from myapp.mcp.permissions import PERMISSIONS

mcp = Area("mcp", __name__, title="MCP", permissions=PERMISSIONS)
