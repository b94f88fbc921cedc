"""Importing these attaches the pages."""

from myapp.automations.views import editor, overview, runs, secrets, webhooks

__all__ = ["editor", "overview", "runs", "secrets", "webhooks"]
