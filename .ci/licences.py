"""Fail if anything that the project or its extras require, however indirectly, is GPL or AGPL.

Run it where the project is installed with all its extras.
"""

import re
import sys
import tomllib
from collections.abc import Iterable
from importlib.metadata import Distribution, distribution
from pathlib import Path

from packaging.requirements import Requirement

_COPYLEFT = re.compile(r"\bA?GPL|(?<!Lesser )(?<!Library )General Public", re.IGNORECASE)


def required(requirements: Iterable[str]) -> dict[str, Distribution]:
    """Follow the requirements that apply on this platform to their ends."""
    found, seen = {}, set()
    waiting = [(line, "") for line in requirements]
    while waiting:
        line, extra = waiting.pop()
        requirement = Requirement(line)
        if requirement.marker and not requirement.marker.evaluate({"extra": extra}):
            continue
        package = distribution(requirement.name)
        found[package.name] = package
        for wanted in ("", *requirement.extras):
            if (package.name, wanted) not in seen:
                seen.add((package.name, wanted))
                waiting += [(line, wanted) for line in package.requires or []]
    return found


def licence(package: Distribution) -> str:
    """Return what a package declares. A full text goes on to quote others, so take its title."""
    fields = package.metadata
    classifiers = [c for c in fields.get_all("Classifier", []) if c.startswith("License ::")]
    title = (fields.get("License") or "").strip().partition("\n")[0]
    return fields.get("License-Expression") or "; ".join(filter(None, [*classifiers, title]))


def faults(requirements: Iterable[str]) -> list[str]:
    declared = {name: licence(package) for name, package in required(requirements).items()}
    return [
        f"{name} is required, and its licence is {text or 'not declared'}."
        for name, text in sorted(declared.items())
        if not text or _COPYLEFT.search(text)
    ]


def main(pyproject: Path) -> str | None:
    project = tomllib.loads(pyproject.read_text("utf-8"))["project"]
    extras = [line for lines in project["optional-dependencies"].values() for line in lines]
    return "\n".join(faults(project["dependencies"] + extras)) or None


if __name__ == "__main__":
    sys.exit(main(Path(__file__).parents[1] / "pyproject.toml"))
