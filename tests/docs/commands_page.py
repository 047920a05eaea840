"""docs/commands.md, from the command line's own help."""

from pathlib import Path

from typer.main import get_command

from reportgen.cli import app

PAGE = Path(__file__).parents[2] / "docs" / "commands.md"
HEAD = """\
# Commands

What `reportgen COMMAND --help` says. [Results](results.md#exit-status) has the exit statuses. `make docs`
writes this page.
"""


def _row(parameter):
    is_option = parameter.param_type_name == "option"
    name = ", ".join(parameter.opts) if is_option else parameter.name.upper()
    if is_option and not parameter.is_flag:
        name += f" {parameter.metavar or parameter.name.upper()}"
    help_text = " ".join((parameter.help or "").split()) + " Required." * (is_option and parameter.required)
    return f"| `{name}` | {help_text} |"


def page():
    lines = [HEAD]
    for name, command in get_command(app).commands.items():
        about = "\n\n".join(" ".join(part.split()) for part in command.help.split("\n\n"))
        lines += [f"## {name}\n", f"{about}\n"]
        if shown := [parameter for parameter in command.params if not getattr(parameter, "hidden", False)]:
            lines += ["| Takes | Which is |", "|---|---|", *map(_row, shown), ""]
    return "\n".join(lines)
