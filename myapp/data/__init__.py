"""Data models and their records. Each model is a real table."""
