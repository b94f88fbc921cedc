"""Importing these attaches the area's triggers, jobs and routines."""

from myapp.automations.engine import (
    any_activity,
    events,
    health,
    housekeeping,
    jobs,
    reach,
    schedules,
)

__all__ = ["any_activity", "events", "health", "housekeeping", "jobs", "reach", "schedules"]
