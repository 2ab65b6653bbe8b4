"""Run the command line as ``python -m isa``."""

from ._cli import main

if __name__ == "__main__":
    raise SystemExit(main())
