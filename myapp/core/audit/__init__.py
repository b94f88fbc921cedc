"""What happened: the activity log, what each viewer may see of it, and the server's log."""
