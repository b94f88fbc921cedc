"""Calls to other servers: HTTP and mail."""
