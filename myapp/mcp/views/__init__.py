from myapp.mcp.views import connect, endpoint, exposure

__all__ = ["connect", "endpoint", "exposure"]
