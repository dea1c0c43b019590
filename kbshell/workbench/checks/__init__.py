"""The findings of `check`: what loads and runs, and yet is probably not what was meant."""
