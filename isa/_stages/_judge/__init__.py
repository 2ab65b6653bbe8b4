"""Whether a result can be trusted, and the likely cause if not."""
