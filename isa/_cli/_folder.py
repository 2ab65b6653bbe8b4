"""The folder of results, which holds those of one run."""

import re
from argparse import Namespace
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import count
from pathlib import Path

from .._files._atomic import STAGING, FolderInUseError, staged_folder
from ._parser import FORMATS

# MNE splits a FIF file that passes 2 GB, and numbers the later parts.
_SIGNALS = rf"(sources|cleaned|subspace-\d+)(\.({'|'.join(FORMATS)})|-\d+\.fif)"
_RESULTS = {
    "demo": r"demo\.png|mixture\.csv|report\.html",
    "groups": r"groups\.csv|report\.html",
    "separate": rf"{_SIGNALS}|model\.npz|report\.html",
    "apply": _SIGNALS,
}
# The files that, together, show that a command has been here. A user may own any one of them.
_TRACES = {
    "demo": [r"demo\.png", r"report\.html"],
    "groups": [r"groups\.csv", r"report\.html"],
    "separate": [r"model\.npz", r"report\.html"],
    "apply": [r"sources\.\w+", r"(cleaned|subspace-0)\.\w+"],
}


@contextmanager
def results(args: Namespace) -> Iterator[Path]:
    """Yield a scratch folder whose files become the results, all together, at the end.

    The command's earlier results are an error or, with --overwrite, give way. Those of another
    command are always an error: they would mix with the new ones, and are not ours to delete.
    """
    with ExitStack() as stack:
        scratch = stack.enter_context(_claimed(args.out)) if args.out else _claim_new(args, stack)
        earlier = _earlier_results(args)
        yield scratch
        for file in earlier:
            if not (scratch / file.name).exists():
                file.unlink()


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
    files = sorted(args.out.iterdir())
    if other := _other_command(args, [file.name for file in files]):
        raise FileExistsError(f"{args.out} holds the results of 'isa {other}'. Pass another --out.")
    earlier = [file for file in files if re.fullmatch(_RESULTS[args.command], file.name)]
    inputs = {path.resolve() for path in getattr(args, "files", [])}
    for file in earlier:
        if file.resolve() in inputs:
            raise FileExistsError(f"{file} is an input, and would be replaced. Pass another --out.")
        if file.is_dir():
            raise FileExistsError(f"{file} is a folder. Pass another --out.")
    if earlier and not args.overwrite:
        raise FileExistsError(f"{earlier[0]} exists. Pass another --out, or --overwrite.")
    return earlier


def _other_command(args: Namespace, names: list[str]) -> str | None:
    """Name a command whose results are among these files, and would stay beside this run's."""
    allowed = {args.command}
    if args.command == "separate":
        allowed.add("apply")  # It replaces all of those.
    elif args.command == "apply":
        out = args.out.resolve()
        if args.model.resolve() in (out, out / "model.npz"):
            allowed.add("separate")  # The model and its report go with the new signals too.
    for command, traces in _TRACES.items():
        found = all(any(re.fullmatch(trace, name) for name in names) for trace in traces)
        if found and command not in allowed:
            return command
    return None
