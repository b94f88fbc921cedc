"""Work whose time grows with a model: done in short transactions, and shown only once complete."""
