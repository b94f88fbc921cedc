"""The OAuth server with which MCP clients connect as a user."""
