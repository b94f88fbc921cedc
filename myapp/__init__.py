"""Monark: a self-hosted workspace that AI agents can be trusted with."""

__version__ = "0.2.0"
