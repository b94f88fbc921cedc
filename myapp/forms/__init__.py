"""Forms: questions in steps, their submissions, and where those are delivered."""
