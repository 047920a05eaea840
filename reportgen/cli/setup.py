"""The commands that get an audit ready: init, validate and schema."""

import json
import shlex
from pathlib import Path
from typing import Annotated

import typer

from reportgen.cli.arguments import AsOf, Config, Overrides
from reportgen.cli.terminal import print_result


def init(
    data: Annotated[str, typer.Option(metavar="FILE", help="The file of rows to audit the model on.")],
    model: Annotated[
        str | None,
        typer.Option(
            metavar="FILE",
            help="A file, MLflow folder or file.py:function. For scores: --set model.column=NAME.",
        ),
    ] = None,
    target: Annotated[str | None, typer.Option(metavar="COLUMN", help="The column of true outcomes.")] = None,
    reference: Annotated[str | None, typer.Option(metavar="FILE", help="The training data.")] = None,
    out: Annotated[Path, typer.Option(metavar="FILE", help="The config to write.")] = Path("audit.yaml"),
    overrides: Overrides = None,
    force: Annotated[bool, typer.Option("--force", help="Replace the config if it exists.")] = False,
) -> None:
    """Inspect a model and its data, and write a commented config that runs as it stands."""
    from reportgen.commands.init import write_starter

    found = write_starter(
        out, model, data, target, reference=reference, overrides=overrides or (), overwrite=force
    )
    typer.echo("\n".join(found))
    typer.echo(f"Wrote {out}. Next: reportgen run {shlex.quote(str(out))}")


def validate(config: Config, overrides: Overrides = None, as_of: AsOf = None) -> None:
    """Check the config, the data and a trial prediction, and write nothing."""
    from reportgen.commands import validate as validation

    found = validation.validate(config, overrides=overrides or (), as_of=as_of.date() if as_of else None)
    typer.echo("\n".join(found))
    typer.echo(f"{config} is ready to run.")


def schema() -> None:
    """Print the config's JSON Schema, with which an editor completes and checks the YAML."""
    from reportgen.config.json_schema import json_schema

    print_result(json.dumps(json_schema(), indent=2))
