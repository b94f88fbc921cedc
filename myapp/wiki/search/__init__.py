"""Finding pages: by every word, by the words of a question, and by meaning."""
