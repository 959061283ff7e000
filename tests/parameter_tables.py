"""`python -m tests.parameter_tables` rewrites each learner's table from its declarations."""

import re
from pathlib import Path

from streamkit import registry
from streamkit.state.parameters import parameters_of

PAGES = sorted(Path(__file__).parent.parent.glob("docs/learners/*.md"))


def renewed(page):
    lines = ["| Parameter | Default | Meaning |\n|---|---|---|\n"]
    for each in parameters_of(registry.find("learner", page.stem)).values():
        choices = f" Allowed: {each.allowed}." * bool(each.choices)
        lines.append(f"| `{each.name}` | `{each.default}` | {each.help}{choices} |\n")
    before, after = re.split(r"\| Parameter \|.*\n(?:\|.*\n)+", page.read_text(encoding="utf-8"))
    return before + "".join(lines) + after


if __name__ == "__main__":
    for page in PAGES:
        page.write_text(renewed(page), encoding="utf-8")
