"""What can be told from a statement's words alone. It never decides what a statement may read."""
