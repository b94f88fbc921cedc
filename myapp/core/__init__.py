"""What every area is built from. Nothing here knows about any one area."""
