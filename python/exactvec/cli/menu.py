"""A group whose first argument is chosen from a list: the commands, or the kinds of input."""

from collections.abc import Callable, Mapping
from typing import Any

import click


class Menu(click.Group):
    """Lists `entries` in their own order, and builds only the one that is chosen.

    Args:
        noun: What an entry is, such as "command".
        entries: Each name, and its line of help.
        build: Makes the command of a name.
    """

    def __init__(
        self,
        noun: str,
        entries: Mapping[str, str],
        build: Callable[[str], click.Command],
        **attributes: Any,
    ) -> None:
        super().__init__(**attributes)
        self._noun, self._entries, self._build = noun, entries, build
        # So that an option which comes too early is told what must go before it.
        self.ignore_unknown_options = True

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self._entries)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name in self._entries:
            return self._build(cmd_name)
        if ctx.resilient_parsing:  # The shell is completing a name.
            return None
        ctx.fail(f"name the {self._noun} first ({', '.join(self._entries)}); got {cmd_name!r:.60}")

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section(f"{self._noun.capitalize()}s"):
            formatter.write_dl(list(self._entries.items()))
        formatter.write(f"\nFor the options: {ctx.command_path} {self._noun.upper()} --help\n")
