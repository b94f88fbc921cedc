"""Importing these attaches the tools, and has automations follow their fields."""

from myapp.automations import dependents
from myapp.automations.operations import automations, cards, reference, retries, runs

__all__ = ["automations", "cards", "dependents", "reference", "retries", "runs"]
