"""What every part of `isa` shares: checks, names, warnings and data frames."""
