"""Writes that appear whole or not at all."""

from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory


@contextmanager
def staged_folder(folder: Path) -> Iterator[Path]:
    """Yield a scratch folder whose files move into `folder` if the block ends without an error."""
    with TemporaryDirectory(prefix=".isa-", dir=folder) as scratch:
        yield Path(scratch)
        for file in sorted(Path(scratch).iterdir()):
            file.replace(folder / file.name)


@contextmanager
def atomic_path(path: str | PathLike[str]) -> Iterator[Path]:
    """Yield a scratch path, of the same name, that replaces `path` if the block succeeds."""
    target = Path(path)
    if not target.parent.is_dir():
        raise FileNotFoundError(f"Cannot write {target}: there is no folder {target.parent}.")
    with staged_folder(target.parent) as scratch:
        yield scratch / target.name
