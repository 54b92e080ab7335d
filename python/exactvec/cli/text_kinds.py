"""The command line's kinds of text."""

from exactvec.cli.kinds import Kind

KINDS: list[Kind] = []
