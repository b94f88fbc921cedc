"""An import from the browser."""
