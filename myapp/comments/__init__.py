"""Comments on records and wiki pages. They are seen by exactly those who see their subject."""
