"""Knowledge for the eye: graphs, and pages of HTML."""
