"""Notice a number, such as -9999, that was written in place of a missing value."""

import re

import numpy as np

MOST_CODES = 24  # so few distinct numbers, beside words, are labels and no measurements

# Runs of one digit, as stations and surveys write them, the ends of the 16- and 32-bit integers,
# and the fill values of netCDF and of rasters.
_CODE = re.compile(
    r"-9|-?(9{1,6}[6-9]|7{3,6}|8{3,6})(\.9+|\.25)?"
    r"|-?(3276[78]|65535|214748364[78])"
    r"|.*e\+([2-9]\d|\d{3})"
)


def gap_codes(column: np.ndarray) -> list[str]:
    """Spell the values that are written as such codes are, and lie well apart from all others."""
    if not len(column) or not any(map(_is_code, (np.fmin.reduce(column), np.fmax.reduce(column)))):
        return []
    levels, counts = np.unique(column[np.isfinite(column)], return_counts=True)
    # A lone 99 is no surprise among counts, nor a lone 1e20 in a heavy tail.
    is_odd = (counts > 1) | ((abs(levels) > 99) & (abs(levels) < 1e20))
    is_code = is_odd & [_is_code(level) for level in levels]
    if len(rest := levels[~is_code].astype(float)) < 2:
        return []
    low, high, span = levels[levels < min(rest[0], 0)], levels[levels > rest[-1]], np.ptp(rest)
    apart = [low] if rest[0] >= 0 or (low < rest[0] - span).all() else []
    apart += [high] if (high > rest[-1] + span).all() else []
    return [_spelt(code) for codes in apart for code in codes]


def _is_code(value: np.number) -> bool:
    return bool(_CODE.fullmatch(_spelt(value)))


def _spelt(value: np.number) -> str:
    return str(value).removesuffix(".0")
