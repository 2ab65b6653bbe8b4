"""Sources that reach every channel at once."""
