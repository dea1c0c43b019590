"""Knowledge for the eye: graphs and reports."""
