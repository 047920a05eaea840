"""The commands that get an audit ready: init, validate and schema."""

import json
import shlex
from collections.abc import Callable
from datetime import datetime
from pathlib import Path
from typing import Annotated

import typer

Overrides = Annotated[list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Sets one key.")]


def init(
    model: Annotated[str, typer.Option(help="A model's file or MLflow folder, or file.py:function.")],
    data: Annotated[str, typer.Option(help="The file of rows to audit it on.")],
    target: Annotated[str | None, typer.Option(help="The column of true outcomes.")] = None,
    reference: Annotated[str | None, typer.Option(help="The training data, to measure drift.")] = None,
    out: Annotated[Path, typer.Option(metavar="FILE", help="The config to write.")] = Path("audit.yaml"),
    overrides: Overrides = None,
    force: Annotated[bool, typer.Option("--force", help="Replace FILE if it exists.")] = False,
) -> None:
    """Inspect a model and its data, and write a commented config that runs as it stands."""
    from reportgen.starter import write_starter

    found = write_starter(
        out, model, data, target, reference=reference, overrides=overrides or (), overwrite=force
    )
    typer.echo("\n".join(found))
    typer.echo(f"Wrote {out}. Next: reportgen run {shlex.quote(str(out))}")


def validate(
    config: Annotated[Path, typer.Argument(help="A YAML config.")],
    overrides: Overrides = None,
    as_of: Annotated[
        datetime | None, typer.Option(formats=["%Y-%m-%d"], metavar="DATE", help="Check as of this date.")
    ] = None,
) -> None:
    """Check the config, the data and a trial prediction, and write nothing."""
    from reportgen import validation

    found = validation.validate(config, overrides=overrides or (), as_of=as_of.date() if as_of else None)
    typer.echo("\n".join(found))
    typer.echo(f"{config} is ready to run.")


def schema() -> None:
    """Print the config's JSON Schema, with which an editor completes and checks the YAML."""
    from reportgen.config.json_schema import json_schema

    typer.echo(json.dumps(json_schema(), indent=2))


COMMANDS: list[Callable[..., None]] = [init, validate, schema]
