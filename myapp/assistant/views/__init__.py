from myapp.assistant.views import admin, changes, chat, picker, streams, tool_servers

__all__ = ["admin", "changes", "chat", "picker", "streams", "tool_servers"]
