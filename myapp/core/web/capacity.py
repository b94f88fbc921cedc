"""How much one web process takes on at once."""

THREADS_PER_PROCESS = 64
# A stream holds its thread for as long as it lasts, so some are always kept for pages.
MAX_STREAMS_PER_PROCESS = 56
