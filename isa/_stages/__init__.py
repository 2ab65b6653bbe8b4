"""The stages of a fit: prepare, start, group, descend, repair, order and judge."""
