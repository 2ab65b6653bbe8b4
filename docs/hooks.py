"""Make the site's API pages from the index: an entry for each name, and a link to it."""

import re
from pathlib import Path
from typing import Any

import griffe

INDEX = (Path(__file__).parent / "reference" / "api.md").read_text("utf-8")
NAME = r"`((?:isa|estimators)\.[\w.]+)[^`]*`"


def on_page_markdown(markdown: str, page: Any, **_: object) -> str:
    """Link the index's names, and expand ``::: package.*`` to each name that it lists."""

    def entries(match: re.Match[str]) -> str:
        names = dict.fromkeys(n for n in re.findall(NAME, INDEX) if n.startswith(f"{match[1]}."))
        # A class's entry shows its methods.
        own = [name for name in names if name.rpartition(".")[0] not in names]
        labelled = "::: {}\n    options:\n      toc_label: {}"
        return "\n\n".join(labelled.format(name, name.partition(".")[2]) for name in own)

    if page.file.src_uri == "reference/api.md":
        return re.sub(NAME, r"[\g<0>][\1]", markdown)
    return re.sub(r"^::: (\w+)\.\*$", entries, markdown, flags=re.MULTILINE)


class PlainTypes(griffe.Extension):
    """Keep a type such as ``ndarray, shape (n, d)`` as it is written.

    Griffe would read it as a Python tuple. An invisible character makes it no Python.
    """

    def on_instance(self, *, obj: griffe.Object, **_: object) -> None:
        if obj.docstring:
            typed = r"^(\w[\w, ]* : |(?=ndarray, ))(?!\w+, optional$)(?=.*(, | or ))"
            obj.docstring.value = re.sub(
                typed, "\\1\N{WORD JOINER}", obj.docstring.value, flags=re.M
            )
