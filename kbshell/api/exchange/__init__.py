"""Knowledge in and out: imports, exports, pictures and reports."""
