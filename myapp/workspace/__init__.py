"""Home, search across the workspace, and navigation."""
