"""Records as CSV, XLSX or JSON, streamed, and holding only what the actor may see."""
