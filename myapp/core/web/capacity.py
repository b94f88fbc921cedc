"""How much one web process takes on at once."""

# Streams and stalled writers (`core.db.writers`) hold a thread each, and leave 16 for reads.
THREADS_PER_PROCESS = 108
MAX_STREAMS_PER_PROCESS = 56
