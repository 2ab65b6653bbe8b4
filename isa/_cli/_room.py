"""What `isa separate` does for microphones in a room, and for no other model."""

from pathlib import Path

import isa

from .._io._columns import subtable
from .._io._read import check_alike
from ._channels import Channels
from ._describe import Description, title
from ._job import Job


def check(job: Job, inputs: list[Channels]) -> None:
    check_no_gaps(inputs[0])
    if not (job.args.rate or inputs[0].recording.rate):
        raise ValueError(
            "--mixing room needs a sampling rate, and the input has none. Pass --rate."
        )


def check_lengths(job: Job, is_room: bool) -> None:
    """Only a room's recorders can be brought into step."""
    if not is_room:
        check_alike(job.uneven)
    elif job.uneven:
        job.note("The files differ in length, so the shorter ones end in silence.")


def check_no_gaps(channels: Channels) -> None:
    if not channels.complete.all():
        raise ValueError("The filters of a room cannot pass over gaps. Fill them with zeros.")


def fit(job: Job, inputs: list[Channels]) -> "isa.ConvolutiveISA":
    recording, options = inputs[0].recording, job.given("random_state", "verbose")
    rate = job.args.rate or recording.rate or 0
    model = isa.ConvolutiveISA(job.args.n_subspaces, rate=rate, **options)
    model.fit(subtable(recording, names := inputs[0].names))
    for name, offset, drift in zip(names, model.offsets_ / rate, model.drifts_, strict=True):
        if offset or drift:
            job.note(
                f"{name!r} is from another recorder, which started {abs(offset):.3f} s "
                f"{'earlier' if offset > 0 else 'later'} than {names[model.reference_]!r} and runs "
                f"{1e6 * abs(drift):.1f} ppm {'slower' if drift < 0 else 'faster'}. The results "
                "keep each channel's own time, and are separated only where all recorders ran."
            )
    return model.set_params(verbose=False)


def describe(
    job: Job, folder: Path, model: "isa.ConvolutiveISA", inputs: list[Channels]
) -> Description:
    from .._report import room_page

    page = room_page(title(job), model, subtable(inputs[0].recording, inputs[0].names))
    facts = {
        "frame_length": model.frame_length_,
        "offsets": model.offsets_.tolist(),
        "drifts": model.drifts_.tolist(),
    }
    return Description(page, f"Sources in the room: {model.n_sources_}", [], facts)
