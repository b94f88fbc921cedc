"""Links between the tables of an import: proposing them, and finding their records."""
