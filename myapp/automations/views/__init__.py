"""Importing these attaches the pages."""

from myapp.automations.views import answers, editor, overview, runs, secrets, webhooks

__all__ = ["answers", "editor", "overview", "runs", "secrets", "webhooks"]
