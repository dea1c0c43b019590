"""A base as people see it: rules as sentences, the network as a picture, and the templates of pages."""
