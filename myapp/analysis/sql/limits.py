MAX_STATEMENT_BYTES = 64_000
MAX_SECONDS = 30
MAX_MEMORY_BYTES = 10**9
# What a child keeps loaded for other callers and other statements, beside that.
MAX_CACHED_BYTES = 300 * 10**6
# For each web process or worker.
MAX_RUNNING = 2
MAX_WAITING = 10
IDLE_SECONDS = 120

# The child's exit status when it has used too much memory.
OUT_OF_MEMORY = 75
