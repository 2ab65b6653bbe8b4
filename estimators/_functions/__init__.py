"""The public estimates: each reads its arguments, and asks a method for one quantity."""
