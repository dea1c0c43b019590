"""HTML: the templates, and rules as sentences."""
