from myapp.assistant.views import admin, chat, picker, streams, tool_servers

__all__ = ["admin", "chat", "picker", "streams", "tool_servers"]
