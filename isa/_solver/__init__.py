"""The stages of a fit: whiten, start, group, descend, repair and order."""
