"""Options that commands of every sort share."""

from collections.abc import Callable, Sequence
from typing import Any

import click

from exactvec.support.memory import DEFAULT_SHARE

Option = Callable[[Any], Any]

threads_option = click.option("--threads", type=int, help="Threads to use.  [default: every core]")
quiet_option = click.option("--quiet", "-q", is_flag=True, help="Show no progress and no summary.")
memory_option = click.option(
    "--memory",
    metavar="SIZE",
    help=f"Counts beyond this, such as 4G, go to disk.  [default: {DEFAULT_SHARE:.0%} of it all]",
)
temp_dir_option = click.option(
    "--temp-dir", type=click.Path(), help="The folder for temporary files.  [default: $TMPDIR]"
)
scheduler_option = click.option(
    "--scheduler", "client", metavar="ADDRESS", help="Work on this dask scheduler's workers."
)


def output_option(help: str) -> Option:
    return click.option("--output", "-o", type=click.Path(), required=True, help=help)


def together(options: Sequence[Option]) -> Option:
    """One decorator that adds them all, in this order."""

    def add(command: Any) -> Any:
        for option in reversed(options):
            command = option(command)
        return command

    return add
