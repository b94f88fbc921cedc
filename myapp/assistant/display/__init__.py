"""A conversation as its owner may see it now, for pages, streams and exports."""
