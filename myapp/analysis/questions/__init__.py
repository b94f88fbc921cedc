"""What a page or a tile asks: a statement, a summary or a saved view, always as one viewer."""
