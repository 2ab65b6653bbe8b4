"""The categories under which a doubtful separation warns."""


class SeparationWarning(UserWarning):
    """The separation is doubtful: its subspaces still depend on one another."""


class GaussianWarning(SeparationWarning):
    """Several subspaces look Gaussian, so the split between them is arbitrary."""


class RankWarning(UserWarning):
    """Some columns are constant or combinations of others, so there are fewer components."""


class BurstWarning(UserWarning):
    """Runs of rows that no source explains were left out of the fit."""
