"""Mixing models: how parameters turn rows into sources."""
