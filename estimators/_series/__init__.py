"""Information that flows from one time series to another."""

from ._embedding import Embedding
from ._transfer import transfer_entropy, transfer_profile, transfer_test

__all__ = ["Embedding", "transfer_entropy", "transfer_profile", "transfer_test"]
