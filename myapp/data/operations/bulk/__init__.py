"""Writes to many records at once, each all or nothing."""
