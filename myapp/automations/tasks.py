"""Importing these attaches the area's triggers, jobs and routines."""

from myapp.automations.engine import events, housekeeping, jobs, schedules

__all__ = ["events", "housekeeping", "jobs", "schedules"]
