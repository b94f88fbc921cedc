"""Pages in a tree, written in Markdown, with revisions, a trash and search."""
