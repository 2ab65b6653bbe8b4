"""The folder of results, which takes one run at a time and replaces only what a run recorded."""

import hashlib
import json
import shutil
from argparse import Namespace
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp

from filelock import FileLock, Timeout

from .._io._atomic import STAGING, writing

_RECORD = f"{STAGING}results.json"

Record = dict[str, list[str]]  # a file's name -> the command that wrote it, and its digest


@contextmanager
def results(args: Namespace) -> Iterator[Path]:
    """Yield a scratch folder whose files become the results, all together, at the end."""
    with ExitStack() as stack:
        scratch = stack.enter_context(_claimed(args.out)) if args.out else _claim_new(args, stack)
        record = _unchanged_results(args.out)
        commands = (args.command, "apply") if args.command == "separate" else (args.command,)
        earlier = {name for name, (command, _) in record.items() if command in commands}
        certain = set() if args.command == "apply" else {"report.html"}
        _check_replaceable(args, record, earlier | certain)
        yield scratch
        new = {file.name: [args.command, _digest(file)] for file in scratch.iterdir()}
        try:
            _check_replaceable(args, record, set(new))
        except FileExistsError as error:
            if "model.npz" not in new:
                raise
            beside = mkdtemp(prefix="results-", dir=args.out)
            shutil.copytree(scratch, beside, copy_function=shutil.move, dirs_exist_ok=True)
            raise FileExistsError(f"{error} The fit is kept in {beside}.") from None
        kept = {name: entry for name, entry in record.items() if name not in earlier}
        with writing(scratch / _RECORD):
            (scratch / _RECORD).write_text(json.dumps(kept | new))
        for name in [*new, _RECORD]:
            (scratch / name).replace(args.out / name)
        for name in earlier - set(new):
            (args.out / name).unlink(missing_ok=True)


def _unchanged_results(folder: Path) -> Record:
    """Read what earlier runs recorded. A file that has been edited since is the user's."""
    try:
        record = json.loads((folder / _RECORD).read_bytes())
        files = (file for file in folder.iterdir() if file.name in record and file.is_file())
        return {f.name: record[f.name] for f in files if record[f.name][1] == _digest(f)}
    except (FileNotFoundError, ValueError):
        return {}


def _digest(file: Path) -> str:
    with file.open("rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest()


def _check_replaceable(args: Namespace, record: Record, names: set[str]) -> None:
    files = [args.out / name for name in sorted(names) if (args.out / name).exists()]
    inputs = {path.resolve() for path in getattr(args, "files", [])}
    for file in files:
        if file.resolve() in inputs:
            raise FileExistsError(f"{file} is an input, and would be replaced. Pass another --out.")
        if file.name not in record:
            raise FileExistsError(
                f"{file} is not as an earlier run left it, so it is never replaced. "
                "Move it, or pass another --out."
            )
    if files and not args.overwrite:
        raise FileExistsError(f"{files[0]} exists. Pass another --out, or --overwrite.")


@contextmanager
def _claimed(folder: Path) -> Iterator[Path]:
    """Make and lock a folder, and yield a scratch one inside it.

    The system frees the lock of a run that dies, so any unfinished files here are a dead run's.
    """
    with ExitStack() as stack:
        for path in reversed([path for path in (folder, *folder.parents) if not path.exists()]):
            stack.callback(_quietly, path.rmdir)  # which leaves one that has results
        lock = folder / f"{STAGING}lock"
        try:
            folder.mkdir(parents=True, exist_ok=True)
            held = FileLock(lock).acquire(timeout=0)
            stack.callback(_quietly, lock.unlink)
            stack.enter_context(held)
            for abandoned in filter(Path.is_dir, folder.glob(f"{STAGING}*")):
                shutil.rmtree(abandoned)
            scratch = stack.enter_context(TemporaryDirectory(prefix=STAGING, dir=folder))
        except Timeout:
            raise TimeoutError(f"Another run is writing to {folder}. Pass another --out.") from None
        except OSError as error:
            message = f"Cannot write in the folder {folder} ({error.strerror}). Pass another --out."
            raise OSError(message) from error
        yield folder / Path(scratch).name


def _quietly(remove: Callable[[], None]) -> None:
    with suppress(OSError):
        remove()


def _claim_new(args: Namespace, stack: ExitStack) -> Path:
    """Take the first of isa-COMMAND, isa-COMMAND-2 and so on that has no results, nor a run."""
    numbers = count(1)
    while True:
        number = next(numbers)
        args.out = Path(f"isa-{args.command}" + f"-{number}" * (number > 1))
        names = [file.name for file in args.out.glob("*")]
        if not args.out.is_file() and all(name.startswith(STAGING) for name in names):
            with suppress(TimeoutError):
                return stack.enter_context(_claimed(args.out))
