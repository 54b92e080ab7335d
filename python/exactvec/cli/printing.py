"""Results on standard output."""

import json
from typing import Any

import click

json_option = click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")


def print_json(value: Any) -> None:
    click.echo(json.dumps(value, indent=2))
