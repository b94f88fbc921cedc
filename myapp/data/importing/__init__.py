"""Files into records: survey the columns, plan, check every row, and only then write."""
