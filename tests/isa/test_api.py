"""The reference pages against the code."""

import inspect
import pkgutil
import re
from pathlib import Path

import pytest

import estimators
import isa
from isa._cli import main

DOCS = Path(__file__).parents[2] / "docs/reference"
LISTED = dict(
    re.findall(
        r"`((?:isa|estimators)\.[\w.]+)(?:\((.*?)\))?`", (DOCS / "api.md").read_text("utf-8")
    )
)


def public_names(module):
    for name in getattr(module, "__all__", []):
        member = getattr(module, name)
        if inspect.ismodule(member):
            yield from public_names(member)
        else:
            yield f"{module.__name__}.{name}"


def test_every_public_name_and_method_of_the_model_is_in_the_reference():
    methods = [
        f"isa.{model.__name__}.{name}"
        for model in (isa.ISA, isa.ConvolutiveISA, isa.JointISA)
        for name, member in vars(model).items()
        if inspect.isfunction(member)
    ]
    names = [*public_names(isa), *public_names(estimators), *methods]
    assert "isa.plot.hinton" in names
    assert [name for name in names if name not in LISTED and "._" not in name] == []


@pytest.mark.filterwarnings("ignore")  # The adapters import their hosts.
def test_every_name_in_the_reference_has_a_docstring_and_the_arguments_shown():
    for name, arguments in LISTED.items():
        member = pkgutil.resolve_name(name)
        assert member.__doc__, name
        if shown := set(re.findall(r"(?:^|, )\*?(\w+)", arguments)):
            assert shown <= set(inspect.signature(member).parameters), name


@pytest.mark.parametrize(
    "command", ["demo", "separate", "apply", "groups", "select", "estimate", "test"]
)
def test_every_flag_is_in_the_manual(command, capsys):
    with pytest.raises(SystemExit):
        main([command, "--help"])
    manual = "".join((DOCS / page).read_text("utf-8") for page in ("command-line.md", "files.md"))
    flags = set(re.findall(r"^  (--?[a-z-]+)", capsys.readouterr().out, re.MULTILINE))
    assert "--json" in flags
    assert [flag for flag in flags - {"-h"} if f"`{flag}" not in manual] == []
