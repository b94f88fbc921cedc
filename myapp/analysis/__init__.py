"""Questions in SQL, within what the caller may read."""
