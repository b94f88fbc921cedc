"""The small language of references: reading it, filling it in, and its filters."""
