"""python -m tests.components_page rewrites docs/components.md from the registry."""

import inspect
from pathlib import Path

from hetbench.cli.catalog import settings_in, summary_of
from hetbench.config.options import BUNDLED, load_options

PAGE = Path(__file__).parents[1] / "docs" / "components.md"


def render():
    options = load_options([])
    lines = [
        "# Components",
        "",
        "`hetbench describe KIND NAME` explains each setting. "
        "This page is generated from the registry.",
    ]
    for kind, group in options.groups.items():
        lines += ["", f"## {kind}", "", "| Option | What it is | Settings |", "|---|---|---|"]
        for name, option in sorted(group.items()):
            is_class = inspect.isclass(option)
            if (
                options.registry.owners[option] == "hetbench"
                if is_class
                else BUNDLED in option.parents
            ):
                settings = (
                    ", ".join(f"`{field}={default}`" for field, default, _ in settings_in(option))
                    if is_class
                    else ""
                )
                lines.append(f"| `{name}` | {summary_of(option, options)} | {settings} |")
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    PAGE.write_text(render(), encoding="utf-8")
