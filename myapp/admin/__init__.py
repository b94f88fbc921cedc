"""Pages for staff, and backups."""
