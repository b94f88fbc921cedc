"""The parts of matching rows to records."""
