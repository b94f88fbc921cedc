"""What people do with conversations, and admins with assistants. Only `linked_records` is a tool."""

from myapp.assistant.operations import linked_records

__all__ = ["linked_records"]
