"""Expressions, for formula fields, `where` and `set`. Start at `expressions`."""
