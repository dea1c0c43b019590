"""Is a base sound: its findings, its tests, and how it differs from another."""
