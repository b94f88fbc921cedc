"""Reading PDFs, pictures and text files that anyone may have made."""
