"""Backing up, restoring and checking a workspace. Only the host does these, by command."""
