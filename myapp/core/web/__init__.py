"""What all pages share: the session, error pages, headers, forms and the layout."""
