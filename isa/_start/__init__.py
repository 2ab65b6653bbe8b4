"""Starts: demixing matrices from which the optimiser can reach the solution."""
