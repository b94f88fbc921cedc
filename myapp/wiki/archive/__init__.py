"""The wiki as a zip of Markdown files in folders."""
