"""Which components belong together, and whether that can be trusted."""
