"""The table as a spreadsheet: its layout, its cells as text, its totals, and edits of a range."""
