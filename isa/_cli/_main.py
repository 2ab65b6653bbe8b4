"""Parse the arguments, run one command, and turn its failure into one line."""

import io
import json
import os
import sys
import warnings
from argparse import Namespace
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from importlib import import_module
from pathlib import Path

from ._cache import cache_compilations, healed
from ._job import Job
from ._parser import build_parser

_INTERRUPTED = 130


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command line, and return its exit status.

    Given `argv`, it is a guest in another program, whose settings and process it leaves alone.
    """
    parser = build_parser()
    words = list(sys.argv[1:] if argv is None else argv)
    args = parser.parse_args(words, Namespace(words=words))
    if args.command is None:
        parser.print_help()
        return 0
    if getattr(args, "only_cleaned", False) and (args.remove is None or args.project):
        parser.error("--only-cleaned needs --remove, and excludes --project")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # A console may lack a name's letters.
    if argv is None:
        cache_compilations()
    job = Job(args)
    try:
        with warnings.catch_warnings(), _cluster(getattr(args, "scheduler", None)):
            warnings.showwarning = partial(_show_warning, job)
            warnings.simplefilter("always", UserWarning)
            warnings.simplefilter("ignore", DeprecationWarning)  # Some are UserWarnings too.
            _drop_later_parts(job)
            text, result = import_module(f"._{args.command}", __package__).run(job)
    except (ValueError, OSError, ImportError, MemoryError) as error:
        job.fail(error)
        return 1
    except KeyboardInterrupt:
        job.say("error", "interrupted. No file was left half-written.")
        if argv is None:  # A normal exit can crash while JAX is still compiling on its threads.
            os._exit(_INTERRUPTED)
        return _INTERRUPTED
    result |= {"notes": job.notes, "warnings": job.warnings}
    try:
        print(json.dumps(result) if args.json else text, flush=True)
    except OSError as error:
        job.say("error", f"Cannot write to standard output: {error.strerror}.")
        if argv is None:  # Python would try again as it exits.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    return job.status


def _drop_later_parts(job: Job) -> None:
    """A pattern such as *.fif also lists the later parts of a split file, which its first reads."""
    files = getattr(job.args, "files", [])
    if len(fifs := [path for path in files if path.suffix == ".fif" and path.is_file()]) > 1:
        from .._io._formats._mne import import_extra

        later: set[Path] = set()
        for path in fifs:
            with suppress(Exception):  # Any fault shows when the file is read.
                raw = import_extra("mne").io.read_raw(path, allow_maxshield="yes", verbose="error")
                later |= {Path(part).resolve() for part in raw.filenames[1:]}
        job.args.files = [path for path in files if path.resolve() not in later]


def _show_warning(job: Job, message: Warning | str, *_: object, **__: object) -> None:
    if not healed(str(message)):
        job.warn(str(message))


@contextmanager
def _cluster(address: str | None) -> Iterator[None]:
    """Send the work that goes through joblib to a Dask scheduler."""
    if address is None:
        yield
        return
    try:
        from distributed import Client
    except ImportError as error:
        raise ImportError(
            "--scheduler needs Dask: install renyi-isa with its extra [dask]."
        ) from error
    from joblib import parallel_config

    with Client(address, timeout=10), parallel_config(backend="dask"):
        yield
