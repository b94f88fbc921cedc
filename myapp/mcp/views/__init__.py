from myapp.mcp.views import endpoint

__all__ = ["endpoint"]
