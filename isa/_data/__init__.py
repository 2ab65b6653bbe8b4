"""The rows of a fit: read in batches, and made white."""
