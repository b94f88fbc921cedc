"""SQL runs in DuckDB, in a child process that is only ever given what the caller may read.

`child`, `database`, `outline` and `results` run in that process, and import nothing of the app.
"""
