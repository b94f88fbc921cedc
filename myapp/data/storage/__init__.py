"""Writing records: each model's table, its rows and its count. Nothing here checks access."""
