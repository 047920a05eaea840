"""The commands that get an audit ready: init, validate and schema."""

import json
import shlex
from pathlib import Path
from typing import Annotated

import typer

from reportgen.cli.arguments import AsOf, Config, Overrides
from reportgen.cli.terminal import print_result


def init(
    data: Annotated[str, typer.Option(metavar="FILE", help="The data to audit the model on.")],
    model: Annotated[
        str | None,
        typer.Option(
            metavar="FILE",
            help="A file, MLflow folder or file.py:function. For scores: --set model.column=NAME.",
        ),
    ] = None,
    target: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="The column of actual outcomes.")
    ] = None,
    reference: Annotated[str | None, typer.Option(metavar="FILE", help="The training data.")] = None,
    out: Annotated[Path, typer.Option(metavar="FILE", help="The config to write.")] = Path("audit.yaml"),
    overrides: Overrides = None,
    force: Annotated[bool, typer.Option("--force", help="Replace the config if it exists.")] = False,
) -> None:
    """Write a starter config for a model and its data. It has comments, and runs without editing."""
    from reportgen.commands.init import write_starter

    found = write_starter(
        out, model, data, target, reference=reference, overrides=overrides or (), overwrite=force
    )
    typer.echo("\n".join(found))
    typer.echo(f"Wrote {out}. Next: reportgen run {shlex.quote(str(out))}")


def validate(config: Config, overrides: Overrides = None, as_of: AsOf = None) -> None:
    """Check the config, the data and a trial prediction. Nothing is written."""
    from reportgen.commands import validate as validation

    found = validation.validate(config, overrides=overrides or (), as_of=as_of.date() if as_of else None)
    typer.echo("\n".join(found))
    typer.echo(f"{config} is ready to run.")


def schema() -> None:
    """Print the config's JSON Schema. An editor can use it to complete and check the YAML."""
    from reportgen.config.json_schema import json_schema

    print_result(json.dumps(json_schema(), indent=2))
