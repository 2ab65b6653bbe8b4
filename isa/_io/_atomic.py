"""Writes that appear whole or not at all, and that name their file when they fail."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory

STAGING = ".isa-"  # how the names of a run's lock and unfinished files start


class FolderInUseError(OSError):
    """Another run is writing its results to this folder."""


@contextmanager
def staged_folder(folder: Path) -> Iterator[Path]:
    """Yield a scratch folder whose files move into `folder` if the block ends without an error.

    One process at a time may hold `folder`. The system frees the lock of one that dies, so any
    unfinished files that the next finds are a dead run's.
    """
    from filelock import FileLock, Timeout

    lock = FileLock(folder / f"{STAGING}lock")
    try:
        lock.acquire(timeout=0)
    except Timeout:
        raise FolderInUseError(f"Another run is writing to {folder}. Pass another --out.") from None
    try:
        for abandoned in filter(Path.is_dir, folder.glob(f"{STAGING}*")):
            shutil.rmtree(abandoned)
        with TemporaryDirectory(prefix=STAGING, dir=folder) as scratch:
            yield folder / Path(scratch).name
            for file in sorted(Path(scratch).iterdir()):
                file.replace(folder / file.name)
    finally:
        lock.release()
        with suppress(OSError):
            Path(lock.lock_file).unlink()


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
