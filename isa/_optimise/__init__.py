"""The optimiser, its loop, and the repair of a doubtful result."""
