"""Importing these attaches the tools."""

from myapp.automations.operations import automations, cards, reference, runs

__all__ = ["automations", "cards", "reference", "runs"]
