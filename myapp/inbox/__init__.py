"""Each person's notifications. Any area can send one, with `delivering.deliver`."""
