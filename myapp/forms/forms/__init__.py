"""What the pages parse and display."""
