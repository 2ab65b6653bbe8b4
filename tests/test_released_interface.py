"""Programs written against the last release keep working.

`released-interface.json` is `describe()` as it ran on that release. It only ever gains entries.
"""

import argparse
import inspect
import json
import pkgutil
from pathlib import Path

import pytest

import estimators
import isa
from isa._cli._parser import build_parser

RELEASED = Path(__file__).with_name("released-interface.json")
ADAPTERS = ["isa.adapters.causallearn.InformationTest", "isa.adapters.causallearn.register"]
ADAPTERS += ["isa.adapters.tigramite.InformationTest"]


def public_names(module):
    for name in module.__all__:
        member = getattr(module, name)
        if inspect.ismodule(member):
            yield from public_names(member)
        else:
            yield f"{module.__name__}.{name}"


def is_ours(member):
    module = getattr(getattr(member, "fget", member), "__module__", None) or ""
    return module.startswith(("isa", "estimators"))


def parameters(member):
    """Each public parameter as "kind name=default", in order."""
    is_warning = inspect.isclass(member) and issubclass(member, Warning)
    if is_warning or not callable(member):
        return []
    return [
        f"{p.kind.name.lower()} {p.name}" + ("" if p.default is p.empty else f"={p.default!r}")
        for p in inspect.signature(member).parameters.values()
        if not p.name.startswith("_")
    ]


def flags():
    """Each command's flags, with their choices."""
    actions = build_parser()._actions
    (commands,) = (a for a in actions if isinstance(a, argparse._SubParsersAction))
    return {
        name: [
            f"{flag} {choice}".strip()
            for action in command._actions
            for flag in action.option_strings or [action.dest]
            for choice in action.choices or [""]
        ]
        for name, command in commands.choices.items()
    }


def describe():
    names = {}
    for name in [*public_names(isa), *public_names(estimators), *ADAPTERS]:
        member = pkgutil.resolve_name(name)
        names[name] = parameters(member)
        for key, value in inspect.getmembers(member) if inspect.isclass(member) else []:
            if not key.startswith("_") and is_ours(value):
                names[f"{name}.{key}"] = parameters(value)
    return {"names": names, "flags": flags()}


@pytest.mark.filterwarnings("ignore")  # The adapters import their hosts.
def test_every_released_name_takes_its_arguments_in_order_with_their_defaults():
    for name, released in json.loads(RELEASED.read_text())["names"].items():
        current = parameters(pkgutil.resolve_name(name))
        positional = [p for p in released if p.startswith("positional")]
        assert current[: len(positional)] == positional, name
        assert set(released) <= set(current), name
        assert all("=" in p or p.startswith("var_") for p in set(current) - set(released)), name


def test_every_released_flag_and_choice_is_still_accepted():
    current = flags()
    for command, released in json.loads(RELEASED.read_text())["flags"].items():
        assert set(released) <= set(current[command]), command
