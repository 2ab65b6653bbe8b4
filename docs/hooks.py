"""Expand ``::: package.*`` on a page of the site to each name that the API's index lists."""

import re
from pathlib import Path

INDEX = (Path(__file__).parent / "reference" / "api.md").read_text("utf-8")


def on_page_markdown(markdown: str, **_: object) -> str:
    def entries(match: re.Match[str]) -> str:
        names = dict.fromkeys(re.findall(rf"`({match[1]}\.[\w.]+)", INDEX))
        # A class's entry shows its methods.
        own = [name for name in names if name.rpartition(".")[0] not in names]
        labelled = "::: {}\n    options:\n      toc_label: {}"
        return "\n\n".join(labelled.format(name, name.partition(".")[2]) for name in own)

    return re.sub(r"^::: (\w+)\.\*$", entries, markdown, flags=re.MULTILINE)
