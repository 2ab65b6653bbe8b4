"""A report's parts, and the one file that they become."""

import warnings
from base64 import b64encode
from dataclasses import dataclass, field
from importlib.resources import files
from io import BytesIO
from pathlib import Path

import matplotlib
import numpy as np
from jinja2 import Environment, StrictUndefined
from matplotlib.axes import Axes
from matplotlib.figure import Figure


@dataclass(frozen=True)
class Section:
    """A heading and a caption over a table, a command, a picture or players."""

    heading: str
    caption: str
    rows: list[dict[str, object]] = field(default_factory=list)
    picture: str = ""
    sounds: dict[str, str] = field(default_factory=dict)
    code: str = ""
    card: bool = False  # one of a series, under a smaller heading


@dataclass
class Page:
    """A report in the making."""

    title: str
    verdict: str
    doubtful: bool = False
    sections: list[Section] = field(default_factory=list)

    def add_figure(
        self,
        heading: str,
        caption: str,
        figure: Figure | Axes,
        first: bool = False,
        card: bool = False,
    ) -> None:
        """Embed a figure as an SVG image, whose text the browser draws in any script."""
        buffer = BytesIO()
        with matplotlib.rc_context({"svg.fonttype": "none"}), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not")
            whole = figure.get_figure(root=True)
            assert whole is not None
            whole.savefig(
                buffer,
                format="svg",
                dpi=130,
                bbox_inches="tight",
                metadata={"Date": None},
            )
        section = Section(heading, caption, picture=_address("image/svg+xml", buffer), card=card)
        self.sections.insert(0 if first else len(self.sections), section)

    def write(
        self, folder: Path, cautions: list[str], notes: list[str], name: str = "report.html"
    ) -> None:
        """Write the file. Every text is escaped, and the page may run and fetch nothing."""
        source = files(__package__).joinpath("report.html").read_text(encoding="utf-8")
        environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True)
        html = environment.from_string(source).render(page=self, warnings=cautions, notes=notes)
        (folder / name).write_text(html, encoding="utf-8", errors="replace")


def new_axes(width: float, height: float) -> Axes:
    """Make axes outside pyplot, so that no window opens and nothing is kept."""
    return Figure(figsize=(width, height)).add_subplot()


def playable(samples: np.ndarray, rate: float) -> str:
    """Embed one channel as a WAV, at a level that is comfortable and does not clip."""
    import soundfile

    buffer = BytesIO()
    gain = 0.9 / (np.abs(samples).max() or 1)
    soundfile.write(buffer, gain * samples, round(rate), "PCM_16", format="WAV")
    return _address("audio/wav", buffer)


def _address(kind: str, buffer: BytesIO) -> str:
    return f"data:{kind};base64,{b64encode(buffer.getvalue()).decode()}"
