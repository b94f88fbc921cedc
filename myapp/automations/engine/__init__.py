"""Starting runs, and taking them step by step."""
