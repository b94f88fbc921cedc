"""The MCP endpoint: tools, resources and prompts for agents outside the app."""
