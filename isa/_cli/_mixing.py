"""Choose the mixing model of `isa separate`, and refuse the flags that it has no use for."""

from argparse import Namespace

from .._io._columns import subtable
from ._channels import Channels
from ._job import Job

_LOWEST_RATE = 4000  # below which a sound file holds some other signal
# The flags that only some models take, by their names among the arguments.
_SHARED = (
    "subspace_dims",
    "n_components",
    "estimator",
    "alpha",
    "adaptive",
    "optimizer",
    "max_iter",
    "tol",
)
_INSTANT = ("temporal", "highpass", "runs", "orthogonal", "lags", "stability", "backend")
_FLAGS = {
    "instant": (*_SHARED, *_INSTANT, "n_subspaces", "drop_missing"),
    "room": ("n_subspaces",),
    "joint": (*_SHARED, "drop_missing"),
}


def check_flags(args: Namespace) -> None:
    """Refuse a flag that contradicts --mixing."""
    if args.mixing and (unused := _unused_flags(args, args.mixing)):
        raise ValueError(f"{unused[0]} does not apply to --mixing {args.mixing}. Leave one out.")


def is_room(job: Job, channels: Channels) -> bool:
    """Look for delays in a sound file, and say what was found."""
    from .._models._rooms._delays import has_delays
    from .._models._rooms._model import MOST_MICROPHONES

    recording, rate = channels.recording, channels.recording.rate or 0
    is_sound = recording._subtype and rate >= _LOWEST_RATE and len(recording.table) >= rate / 2
    if not (is_sound and channels.complete.all() and 2 <= len(channels.names) <= MOST_MICROPHONES):
        return False
    if not has_delays(subtable(recording, channels.names).to_numpy(), rate):
        job.note("The channels show no delays, so one matrix unmixes them: --mixing instant.")
        return False
    finding = "The sound reaches the channels with delays, as in a room"
    if unused := _unused_flags(job.args, "room"):
        job.note(f"{finding}, but {unused[0]} asks for one matrix. Try --mixing room instead.")
    else:
        job.note(f"{finding}, so filters unmix it. --mixing instant would fit one matrix.")
    return not unused


def _unused_flags(args: Namespace, mixing: str) -> list[str]:
    def is_given(name: str) -> bool:
        value = getattr(args, name)
        return value is not None and (value is not False or name in ("adaptive", "temporal"))

    names = [name for name in _FLAGS["instant"] if name not in _FLAGS[mixing] and is_given(name)]
    return ["--" + name.removeprefix("subspace_").replace("_", "-") for name in names]
