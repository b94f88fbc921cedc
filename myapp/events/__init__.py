"""Events, their ticket types, and tickets."""
