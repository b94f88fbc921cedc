"""What open pages ask every two seconds, to learn whether what they show has changed."""
