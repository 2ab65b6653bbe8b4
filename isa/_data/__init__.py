"""The rows of a fit: taken from the user's containers, and read in batches."""
