"""The admin pages' forms, and the form that the tool picker makes from a schema."""
