"""Records laid out as a board or a calendar. Both only read and write through the usual rules."""
