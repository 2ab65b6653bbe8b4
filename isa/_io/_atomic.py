"""Writes that appear whole or not at all, and that name their file when they fail."""

from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory

STAGING = ".isa-"  # how the names of a run's lock, record and unfinished files start


@contextmanager
def atomic_path(path: str | PathLike[str]) -> Iterator[Path]:
    """Yield a scratch path, of the same name, that replaces `path` if the block succeeds."""
    target = Path(path)
    if not target.parent.is_dir():
        raise FileNotFoundError(f"Cannot write {target}: there is no folder {target.parent}.")
    with writing(target), TemporaryDirectory(prefix=".partial-", dir=target.parent) as scratch:
        yield Path(scratch, target.name)
        Path(scratch, target.name).replace(target)


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Name the file in an error such as a full disk's, by the name that it was going to have."""
    try:
        yield
    except OSError as error:
        shown = path.parents[1] / path.name if path.parent.name.startswith(STAGING) else path
        raise type(error)(f"Cannot write {shown}: {error.strerror or error}.") from error
