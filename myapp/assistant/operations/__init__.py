"""What people do with conversations, and admins with assistants. None of it is a tool."""
