"""What the packages import, from each other and from outside, and under which licences."""

import ast
import runpy
import sys
import tomllib
from graphlib import CycleError, TopologicalSorter
from importlib.metadata import packages_distributions
from importlib.util import resolve_name
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).resolve().parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]

SHARED_FLOORS = ("_core", "_kernels", "_dependence")
PANDAS_ENGINES = {"python-calamine", "xlsxwriter"}


def imports(package):
    """List each module of a package with the full name of each thing that it imports."""
    found = []
    for path in (ROOT / package).rglob("*.py*"):
        if path.suffix not in (".py", ".pyi"):
            continue
        parts = path.relative_to(ROOT).with_suffix("").parts
        module, parent = ".".join(parts), ".".join(parts[:-1])
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.Import):
                found += [(module, alias.name) for alias in node.names]
            elif isinstance(node, ast.ImportFrom):
                source = resolve_name("." * node.level + (node.module or ""), parent)
                found += [(module, f"{source}.{alias.name}") for alias in node.names]
    return found


@pytest.fixture(scope="module")
def all_imports():
    return imports("isa") + imports("estimators")


def within(name, package):
    return f"{name}.".startswith(f"{package}.")


def breaks_the_layers(module, name):
    if within(name, "isa"):
        return not within(module, "isa")
    is_private = within(name, "estimators") and "._" in name
    return within(module, "isa") and is_private and name.split(".")[1] not in SHARED_FLOORS


def test_isa_uses_only_the_public_names_and_the_shared_floors_of_estimators(all_imports):
    assert any(within(name, "estimators._core") for _, name in all_imports)
    assert [pair for pair in all_imports if breaks_the_layers(*pair)] == []


@pytest.mark.parametrize(
    ("module", "name"),
    [
        ("isa._models._options", "estimators._methods.KNN"),
        ("isa._models._options", "estimators.differentiable._estimator"),
        ("estimators._core.tasks", "isa.ISA"),
    ],
)
def test_an_import_against_the_layers_is_seen(module, name):
    assert breaks_the_layers(module, name)


def check_no_circle(pairs):
    """Sort the files and folders of each folder, so that each imports only earlier ones.

    A name that is taken from a package itself counts as an import of its ``__init__``.
    """
    sorter = TopologicalSorter()
    for module, name in pairs:
        source, target = module.split("."), name.split(".")
        path = ROOT.joinpath(*target)
        if not path.is_dir() and not path.with_suffix(".py").exists():
            target.pop()
        target += ["__init__"] if ROOT.joinpath(*target).is_dir() else []
        for depth, (a, b) in enumerate(zip(source, target, strict=False), start=1):
            if a != b:
                sorter.add(".".join(source[:depth]), ".".join(target[:depth]))
                break
    sorter.prepare()


def test_no_imports_make_a_circle_between_files_or_folders(all_imports):
    """Imports inside functions, and those for types alone, count too."""
    check_no_circle(all_imports)


@pytest.mark.parametrize(
    "pair",
    [
        ("isa._data._rows", "isa._data._batches.Batch"),
        ("isa._data._spans", "isa._time._spectra.same_spectrum"),
        ("isa._data._spans", "isa.ISA"),
    ],
)
def test_a_circle_is_seen(all_imports, pair):
    with pytest.raises(CycleError):
        check_no_circle([*all_imports, pair])


def test_few_modules_lie_loose_in_isa():
    assert len(list((ROOT / "isa").glob("*.py"))) <= 9


def test_every_requirement_is_used(all_imports):
    providers = packages_distributions()
    modules = {name.partition(".")[0] for _, name in all_imports}
    used = {canonicalize_name(p) for module in modules for p in providers.get(module, [module])}
    declared = {canonicalize_name(Requirement(line).name) for line in PROJECT["dependencies"]}
    assert declared - used - PANDAS_ENGINES == set()


@pytest.mark.parametrize(
    ("declaration", "refused"),
    [
        ("License-Expression: AGPL-3.0-only", True),
        ("License-Expression: MIT AND GPL-2.0-or-later", True),
        ("License: GNU Affero General Public License v3", True),
        ("Classifier: License :: OSI Approved :: GNU General Public License v3 (GPLv3)", True),
        ("Summary: no licence", True),
        ("License-Expression: LGPL-2.1-only", False),
        ("License: GNU Lesser General Public License", False),
        ("License: BSD\n        This wheel bundles a runtime under the GPL's exception.", False),
    ],
)
def test_the_licence_check_follows_extras(tmp_path, monkeypatch, declaration, refused):
    packages = {
        "top": "License: MIT\nRequires-Dist: middle[more]\nRequires-Dist: absent; extra == 'dev'",
        "middle": "License: MIT\nRequires-Dist: top\nRequires-Dist: bottom; extra == 'more'",
        "bottom": declaration,
    }
    for name, fields in packages.items():
        (folder := tmp_path / f"{name}-1.dist-info").mkdir()
        (folder / "METADATA").write_text(f"Name: {name}\nVersion: 1\n{fields}\n")
    pyproject = tmp_path / "pyproject.toml"
    pyproject.write_text("[project]\ndependencies = []\noptional-dependencies = {a = ['top']}")
    monkeypatch.setattr(sys, "path", [str(tmp_path), *sys.path])
    complaint = runpy.run_path(str(ROOT / ".ci" / "licences.py"))["main"](pyproject)
    assert complaint.startswith("bottom is required") if refused else complaint is None
