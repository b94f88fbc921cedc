"""What open pages ask every few seconds, to learn whether what they show has changed."""
