"""Small helpers that need no database."""
