"""Questions in SQL within what the caller may read, summaries, charts and dashboards."""
