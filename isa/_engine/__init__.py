"""The optimiser: mixing models, the loss, one step, and the host's loop around it."""
