"""The three models, on one base, and their file."""
