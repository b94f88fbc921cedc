"""What depends on a field, and how it follows a change of the field's type, key or choices."""
