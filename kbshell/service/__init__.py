"""The web front: consultations in a browser, decisions over HTTP, and the outcomes that come back."""
