"""The folder of results, which takes one run at a time and replaces nothing unasked."""

import re
from argparse import Namespace
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import count
from pathlib import Path

from .._io._atomic import STAGING, FolderInUseError, staged_folder
from ._parser import FORMATS

# MNE splits a FIF file that passes 2 GB, and numbers the later parts.
_STEMS = r"((run|set)-\d+-)?(sources|cleaned|subspace-\d+(\.\d+)?)(-epo)?"
_SIGNALS = rf"{_STEMS}(\.({'|'.join(FORMATS)})|-\d+\.fif)"
_RESULTS = {
    "demo": r"demo\.png|mixture\.csv|report\.html",
    "groups": r"groups\.csv|report\.html",
    "select": r"selected\.csv|report\.html",
    "separate": rf"{_SIGNALS}|loadings\.csv|model\.npz|report\.html",
    "apply": rf"{_SIGNALS}|removal\.html",
}


@contextmanager
def results(args: Namespace) -> Iterator[Path]:
    """Yield a scratch folder whose files become the results, all together, at the end.

    Earlier files that the command could have written are an error or, with --overwrite, give way.
    """
    with ExitStack() as stack:
        scratch = stack.enter_context(_claimed(args.out)) if args.out else _claim_new(args, stack)
        earlier = _earlier_results(args)
        yield scratch
        for file in earlier:
            if not (scratch / file.name).exists():
                file.unlink()


@contextmanager
def prefixed(folder: Path, prefix: str) -> Iterator[None]:
    """Give a prefix to the name of each file that is written meanwhile."""
    before = set(folder.iterdir())
    yield
    for file in set(folder.iterdir()) - before:
        file.rename(folder / (prefix + file.name))


@contextmanager
def _claimed(folder: Path) -> Iterator[Path]:
    created = [path for path in (folder, *folder.parents) if not path.exists()]
    try:
        with ExitStack() as stack:
            try:
                folder.mkdir(parents=True, exist_ok=True)
                scratch = stack.enter_context(staged_folder(folder))
            except FolderInUseError:
                raise
            except OSError as error:
                raise OSError(
                    f"Cannot write in the folder {folder} ({error.strerror}). Pass another --out."
                ) from error
            yield scratch
    except BaseException:
        with suppress(OSError):
            for path in created:
                path.rmdir()
        raise


def _claim_new(args: Namespace, stack: ExitStack) -> Path:
    """Take the first of isa-COMMAND, isa-COMMAND-2 and so on that has no results, nor a run."""
    numbers = count(1)
    while True:
        number = next(numbers)
        args.out = Path(f"isa-{args.command}" + f"-{number}" * (number > 1))
        names = [file.name for file in args.out.glob("*")]
        if not args.out.is_file() and all(name.startswith(STAGING) for name in names):
            with suppress(FolderInUseError):
                return stack.enter_context(_claimed(args.out))


def _earlier_results(args: Namespace) -> list[Path]:
    """List the files that this run replaces, or raise if it may not."""
    ours = _RESULTS[args.command]
    earlier = sorted(file for file in args.out.iterdir() if re.fullmatch(ours, file.name))
    inputs = {path.resolve() for path in getattr(args, "files", [])}
    for file in earlier:
        if file.resolve() in inputs:
            raise FileExistsError(f"{file} is an input, and would be replaced. Pass another --out.")
        if file.is_dir():
            raise FileExistsError(f"{file} is a folder. Pass another --out.")
    if earlier and not args.overwrite:
        raise FileExistsError(f"{earlier[0]} exists. Pass another --out, or --overwrite.")
    return earlier
