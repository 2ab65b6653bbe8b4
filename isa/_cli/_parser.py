"""The commands and their flags. One that is not given is None, for the library's default."""

import argparse
import re
import tomllib
from collections.abc import Callable
from pathlib import Path
from typing import Any, NoReturn

FORMATS = ["csv", "xlsx", "parquet", "npy", "wav", "flac", "edf", "bdf", "fif"]
_QUANTITIES = ["entropy", "mutual-information", "total-correlation", "divergence"]
_QUANTITIES += ["transfer-entropy", "o-information", "partial-information"]
_MEASURES = ["renyi", "tsallis", "bhattacharyya", "hellinger", "euclidean", "jensen-shannon"]
_UNITS = ["nats", "bits", "correlation", "share"]
_COLS: dict[str, Any] = {"action": "append", "metavar": "COLS"}
_COLS_HELP = "COLS lists columns by name, or by number from 1, with ranges: age,3,5-8,A1:A5."

Flags = Callable[[argparse.ArgumentParser], None]


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"isa: error: {message}. See '{self.prog} --help'.\n")


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> NoReturn:
        from importlib.metadata import PackageNotFoundError, version

        try:
            number = version("renyi-isa")
        except PackageNotFoundError:  # a checkout that has not been installed
            project = Path(__file__).parents[2] / "pyproject.toml"
            number = "(version unknown)"
            if project.is_file():
                number = tomllib.loads(project.read_text("utf-8"))["project"]["version"]
        print(f"renyi-isa {number}")
        parser.exit()


def build_parser() -> argparse.ArgumentParser:
    """Build the parser. Abbreviated flags are off, as a new flag could break them."""
    parser = _Parser(
        prog="isa",
        description="Separate mixed signals into independent subspaces, and measure information.",
        epilog="Start with 'isa demo'. 'isa COMMAND --help' lists a command's flags.",
        allow_abbrev=False,
    )
    parser.add_argument("--version", action=_Version, nargs=0, help="show the version and exit")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND")

    def command(name: str, summary: str, *groups: Flags) -> None:
        description = f"{summary[0].upper()}{summary[1:]}."
        epilog = _COLS_HELP if _reading in groups else None
        sub = commands.add_parser(
            name, help=summary, description=description, epilog=epilog, allow_abbrev=False
        )
        for add in groups:
            add(sub)
        sub.add_argument("--json", action="store_true", help="print the result as one object")
        sub.add_argument("--quiet", action="store_false", dest="verbose", help="show no progress")

    command("demo", "mix three letters, separate them, and draw the result", _folder, _running)
    command(
        "separate",
        "find the independent subspaces of a recording",
        *(_files, _model, _channels, _signals, _folder, _reading, _running),
    )
    command(
        "apply",
        "use a saved model on a recording, or remove subspaces from it",
        *(_saved_model, _files, _channels, _signals, _folder, _reading),
    )
    command(
        "groups",
        "sort a table's columns into independent groups, and into clusters",
        *(_files, _grouping, _columns, _folder, _reading, _running),
    )
    command(
        "select",
        "pick a small set of columns that predicts a target",
        *(_files, _selecting, _columns, _folder, _reading, _seed),
    )
    command(
        "drift",
        "find what changed between an old table and a new one",
        *(_drifting, _columns, _folder, _reading, _running),
    )
    command(
        "estimate",
        "estimate entropy, information, divergence or transfer entropy",
        *(_quantity, _files, _variables, _series, _reading, _running),
    )
    command(
        "test",
        "test for dependence, for a difference between samples, or for transfer in time",
        *(_files, _variables, _testing, _series, _reading, _running),
    )
    return parser


def _files(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "files",
        nargs="+",
        type=Path,
        metavar="FILE",
        help="text, Excel, Parquet, NPY, MAT, sound, EDF, FIF and more; several join as channels",
    )


def _saved_model(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", type=Path, metavar="MODEL", help="the model.npz of 'isa separate'")
    parser.add_argument(
        "--n-subspaces", type=_count, metavar="N", help="cut the model into N subspaces"
    )
    parser.add_argument(
        "--no-check",
        action="store_false",
        dest="check",
        help="use the model even on data that are mixed otherwise than its own",
    )
    parser.add_argument("--n-jobs", type=_count, metavar="N", help="threads (default: one a core)")


def _model(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("the model").add_argument
    add(
        "--mixing",
        choices=["instant", "room", "joint"],
        help="one matrix, microphones with delays, or a matrix for each file "
        "(default: room if a sound file shows delays, else instant)",
    )
    add(
        "--dims",
        type=_dims,
        dest="subspace_dims",
        metavar="SIZES",
        help="2,2,3, or one size for all (1 is ICA), or auto (default)",
    )
    add("--n-subspaces", type=_count, metavar="N", help="their number, or that of a room's sources")
    add(
        "--n-components",
        type=_reduction,
        metavar="N",
        help="reduce first: to N dimensions, to a share of the variance such as 0.99, or to auto",
    )
    add(
        "--estimator",
        choices=["auto", "knn", "rego", "gmm"],
        help="the entropy to minimise; rego resists outliers (default: auto, knn blended with gmm)",
    )
    add("--alpha", type=float, help="the objective's Renyi order")
    add(
        "--adaptive",
        action=argparse.BooleanOptionalAction,
        help="whether to blend knn or rego with a Gaussian mixture (default: only auto is)",
    )
    add("--optimizer", choices=["lbfgs", "adam", "sgd"], help="from Optax (default: lbfgs)")
    add(
        "--temporal",
        action=argparse.BooleanOptionalAction,
        help="whether to use each source's past (default: as the rows show)",
    )
    add(
        "--highpass",
        type=float,
        metavar="HZ",
        help="fit on what is faster; results are not filtered",
    )
    add("--runs", action="store_true", help="the files are runs to pool, and not channels to join")
    add("--orthogonal", action="store_true", help="keep the sources exactly uncorrelated")
    add("--lags", type=_whole, metavar="N", help="fit an autoregression, separate its innovations")
    add("--max-iter", type=_count, metavar="N", help="the most steps of descent")
    add("--tol", type=float, help="stop at a move below this many standard errors")
    add("--stability", action="store_true", help="refit on resamples, to rate each subspace")
    _backend(add)


def _columns(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--columns", **_COLS, help="use only these columns")
    parser.add_argument("--drop", **_COLS, help="leave out these columns")


def _channels(parser: argparse.ArgumentParser) -> None:
    _columns(parser)
    parser.add_argument("--drop-missing", action="store_true", help="pass over rows with a gap")
    parser.add_argument(
        "--rows", type=_rows, metavar="A:B", help="use only rows A to B - 1, counted from 0"
    )
    parser.add_argument(
        "--rate", type=float, metavar="HZ", help="rows a second, if the file does not say"
    )
    parser.add_argument(
        "--names", metavar="NAMES", help="the channels' names for the report: A,B,C or a text file"
    )
    parser.add_argument(
        "--positions",
        type=Path,
        metavar="FILE",
        help="the electrodes' places, such as a .locs file",
    )


def _signals(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("signals to write (subspaces count from 0)").add_argument
    add(
        "--remove",
        type=_subspaces,
        metavar="LIST",
        help="write the recording without these: 0,2, 3.1 for one component, 60Hz for hum",
    )
    add("--only-cleaned", action="store_true", help="with --remove, write no other signals")
    add(
        "--project",
        type=_subspaces,
        metavar="LIST",
        help="write these at the sensors: 0,2 or none (default: all, unless large)",
    )
    add(
        "--format",
        choices=FORMATS,
        metavar="FORMAT",
        help=f"{', '.join(FORMATS)} (default: the input's)",
    )


def _grouping(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "--n-groups",
        type=_count_or_auto,
        metavar="N",
        help="cut into N groups, or auto for clusters (default: as tests find)",
    )
    add("--level", type=float, help="the chance of any false merge (default: 0.01)")
    _groups(add)
    _repeats(add)


def _selecting(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--target", "-y", required=True, metavar="COL", help="the column to predict")
    add("--n-features", type=_count_or_auto, metavar="N", help="default: auto, as tests find")
    add("--level", type=float, help="the chance of taking a useless column (default: 0.05)")
    _groups(add)
    _repeats(add)


def _drifting(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("files", nargs=2, type=Path, metavar="FILE", help="the old table, and then the new one")
    add("--target", "-y", metavar="COL", help="also test its law given the other columns")
    add(
        "--fail-on",
        choices=["any", "inputs", "target"],
        help="exit with status 3 if the inputs changed, or the target's law, or either",
    )
    add("--level", type=float, help="the chance of a false alarm in each test (default: 0.05)")
    add("--correction", choices=["holm", "fdr"], help="for the number of columns (default: holm)")
    add("--max-rows", type=_count, metavar="N", help="in the test of the target (default: 5000)")
    _groups(add)
    _repeats(add)


def _quantity(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("quantity", choices=_QUANTITIES, metavar="QUANTITY", help=", ".join(_QUANTITIES))
    add("--target", **_COLS, help="what -x and -y tell of, in partial-information")
    add("--interval", action="store_true", help="add a 95%% interval, from subsamples")
    add("--learn", action=argparse.BooleanOptionalAction, help="learn maps (default: if needed)")
    add("--explain", action="store_true", help="tell which methods were tried, and what each found")
    add("--lags", type=_lags, metavar="LIST", help="a transfer entropy at each lag: 1-10 or 1,5,9")


def _variables(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("variables").add_argument
    add("-x", **_COLS, help="the first variable (default, alone or with --versus: every column)")
    add("-y", **_COLS, help="the second variable")
    add("--given", **_COLS, help="the condition")
    _groups(add)
    add(
        "--versus",
        type=Path,
        metavar="FILE",
        help="a second sample to compare with; -y names its columns (default: as -x)",
    )
    add("--each-column", action="store_true", help="give a result for each column of -x, or pair")
    add("--drop", **_COLS, help="leave these columns out of the variables")
    add("--drop-missing", action="store_true", help="leave out rows with a gap")
    _repeats(add)
    add = parser.add_argument_group("the estimator").add_argument
    add("--measure", choices=_MEASURES, metavar="NAME", help=", ".join(_MEASURES))
    add("--alpha", type=float, help="the order of renyi and tsallis (default: 1, Shannon's)")
    add(
        "--estimator", choices=["ksg", "knn", "rego"], help="default: knn for divergences, else ksg"
    )
    add("-k", type=_count, help="the number of neighbours")
    add("--graph", choices=["knn", "mst", "matching", "tsp"], help="the graph of rego")
    add("--unit", choices=_UNITS, metavar="NAME", help=f"{', '.join(_UNITS)} (default: nats)")


def _series(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("transfer from -x to -y").add_argument
    add("--lag", type=_whole, metavar="ROWS", help="from the source to the target (default: 1)")
    add("--history", type=_whole, metavar="N", help="past values of the target (default: 1)")
    add("--source-history", type=_count, metavar="N", help="values of the source (default: 1)")
    add("--delay", type=_count, metavar="ROWS", help="between a history's values (default: 1)")
    add("--given-lags", type=_lags, metavar="LIST", help="of --given (default: those of the rest)")
    add("--trials", **_COLS, help="the columns that label each row's trial")


def _testing(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("the test").add_argument
    add("--two-sample", action="store_true", help="ask whether -x and -y share one distribution")
    add("--transfer", action="store_true", help="ask whether the past of -x tells of -y")
    add("--correction", choices=["holm", "fdr"], help="for --each-column (default: holm)")
    add("--level", type=float, help="at which a result counts as evidence (default: 0.05)")
    add("--n-permutations", type=_count, metavar="N", help="default: 999")
    add(
        "--surrogates",
        choices=["permute", "block", "shift", "auto", "trials"],
        help="block or shift for time series; trials for --transfer",
    )
    add("--block-length", type=_count, metavar="ROWS", help="for block surrogates")
    add("--stop-above", type=float, metavar="P", help="stop once the p-value must end above P")
    _backend(add)


def _groups(add: Callable[..., object]) -> None:
    add("--groups", **_COLS, help="each row's subject, session or site, in repeated measures")


def _repeats(add: Callable[..., object]) -> None:
    add("--repeats", choices=["warn", "drop", "keep"], help="for repeated rows (default: warn)")


def _backend(add: Callable[..., object]) -> None:
    add(
        "--backend",
        choices=["auto", "numba", "jax"],
        help="jax computes on JAX's default device, such as a GPU; auto and numba keep to the CPU",
    )


def _folder(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--out", type=Path, metavar="DIR", help="the folder for results (default: a new one here)")
    add("--overwrite", action="store_true", help="replace earlier results in that folder")


def _reading(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("reading (needed only where a message asks)").add_argument
    add(
        "--missing",
        action="append",
        metavar="CODE",
        help="a code for a gap, such as -999; repeat it for several",
    )
    add("--separator", type=_separator, metavar="CHAR", help="between cells; also 'tab' or 'space'")
    add("--decimal", choices=[".", ","], metavar="CHAR", help="the decimal mark")
    add("--header", action=argparse.BooleanOptionalAction, help="whether a row names the columns")
    add("--skip-rows", type=_whole, metavar="N", help="pass over the first N rows")
    add("--encoding", metavar="NAME", help="of a text file (default: utf-8)")
    add("--sheet", metavar="NAME", help="of a workbook")
    add("--variable", metavar="NAME", help="of an NPZ or MAT file")
    add("--transpose", action="store_true", help="the file's rows are channels")
    add("--n-channels", type=_count, metavar="N", help="of a bare EEGLAB FDT file")


def _seed(parser: argparse._ActionsContainer) -> None:
    parser.add_argument("--random-state", type=_whole, default=0, metavar="SEED", help="default: 0")


def _running(parser: argparse.ArgumentParser) -> None:
    _seed(group := parser.add_argument_group("running"))
    add = group.add_argument
    add("--n-jobs", type=_count, metavar="N", help="threads (default: one a core)")
    add("--scheduler", metavar="ADDRESS", help="a Dask scheduler to send the work to")


def _whole(text: str, least: int = 0) -> int:
    if not text.strip().isdecimal() or int(text) < least:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number of {least} or more")
    return int(text)


def _count(text: str) -> int:
    return _whole(text, least=1)


def _reduction(text: str) -> str | int | float:
    if text == "auto":
        return text
    return float(text) if re.fullmatch(r"0?\.\d+", text) else _count(text)


def _count_or_auto(text: str) -> str | int:
    return text if text == "auto" else _count(text)


def _dims(text: str) -> str | int | tuple[int, ...]:
    if text == "auto":
        return text
    return tuple(map(_count, text.rstrip(",").split(","))) if "," in text else _count(text)


def _subspaces(text: str) -> list[int | str]:
    parts = [] if text in ("", "none") else text.split(",")
    hum = [p for p in parts if re.fullmatch(r"(?i) *\d+(\.\d+)?hz *", p)]
    parts, lines = [p for p in parts if p not in hum], {p.strip()[:-2] + "Hz" for p in hum}
    named = (p.strip() if re.fullmatch(r" *\d+\.\d+ *", p) else _whole(p) for p in parts)
    return [*sorted(set(named), key=float), *sorted(lines)]


def _rows(text: str) -> str:
    if not re.fullmatch(r"\d*:\d*", text):
        raise argparse.ArgumentTypeError(f"expected rows such as 0:5000 or 5000:, got {text!r}")
    return text


def _lags(text: str) -> list[int]:
    spans = [[_whole(end) for end in item.split("-", 1)] for item in text.split(",")]
    if any(span[0] > span[-1] for span in spans):
        raise argparse.ArgumentTypeError(f"{text!r} has a range that runs backwards")
    return sorted({lag for span in spans for lag in range(span[0], span[-1] + 1)})


def _separator(text: str) -> str:
    character = {"tab": "\t", "\\t": "\t", "space": " "}.get(text, text)
    if len(character) != 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not one character, 'tab' or 'space'")
    return character
