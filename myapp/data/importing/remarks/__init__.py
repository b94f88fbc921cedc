"""Rows that are about a table, not part of it: units under the header, and totals."""
