"""Kills, restarts and full disks under load: `python -m benchmarks.faults`."""
