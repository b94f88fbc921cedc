"""An outside agent's write that waits for its user: when it must, and how it is asked and decided."""
