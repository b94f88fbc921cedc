"""The assistant: conversations with a model that uses the tools as the signed-in user."""
