"""Rewrites the generated parts of the docs. Run `make docs`."""

import json
import re
from pathlib import Path

from pydantic import BaseModel

from mosaic import Context, Settings, create_graph
from mosaic.settings import PROFILES, Maps, Method, Server

DOCS = Path(__file__).parent.parent / "docs"
PAGES = [DOCS / "settings.md", DOCS / "architecture.md"]


def table(model: type[BaseModel]) -> str:
    rows = ["| Name | Default | Meaning |", "|---|---|---|"]
    for name, field in model.model_fields.items():
        plain = isinstance(field.default, str | int | float | tuple)
        default = f"`{json.dumps(field.default)}`" if plain else ""
        if model is Method and name in PROFILES["paper"]:
            default += f"; paper `{json.dumps(PROFILES['paper'][name])}`"
        rows.append(f"| `{name}` | {default} | {' '.join((field.description or '').split())} |")
    return "\n".join(rows)


def drawing() -> str:
    edges = sorted(create_graph().get_graph().edges, key=lambda edge: edge[:2])
    lines = [
        f"    {edge.source} {'-.->' if edge.conditional else '-->'}"
        f"{f'|{edge.data}|' if edge.data else ''} {edge.target}"
        for edge in edges
        if not edge.source.startswith("__") and not edge.target.startswith("__")
    ]
    return "\n".join(["```mermaid", "flowchart LR", *lines, "```"])


def rewritten(page: Path) -> str:
    models = {
        "settings": Settings,
        "method": Method,
        "maps": Maps,
        "server": Server,
        "context": Context,
    }
    return re.sub(
        r"(<!-- generated: (\w+) -->\n).*?(<!-- end -->)",
        lambda part: (
            f"{part[1]}{table(models[part[2]]) if part[2] in models else drawing()}\n{part[3]}"
        ),
        page.read_text(encoding="utf-8"),
        flags=re.DOTALL,
    )


if __name__ == "__main__":
    for page in PAGES:
        page.write_text(rewritten(page), encoding="utf-8")
