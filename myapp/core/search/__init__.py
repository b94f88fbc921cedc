"""Full-text search: terms, the index, and ranking."""
