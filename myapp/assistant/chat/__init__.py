"""The loop of a conversation. Its state is in the database, so any process can take it up."""
