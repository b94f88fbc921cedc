"""Importing these attaches the pages."""

from myapp.automations.views import editor, inbox, overview, runs, secrets, webhooks

__all__ = ["editor", "inbox", "overview", "runs", "secrets", "webhooks"]
