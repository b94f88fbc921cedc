"""Monark beside Directus, in one run."""
