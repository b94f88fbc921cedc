"""Named pages of tiles. A tile stores a question, and never an answer."""
