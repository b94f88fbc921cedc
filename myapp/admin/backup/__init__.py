"""Backing up and restoring a workspace. Only the host does these, by command."""
