"""The command line. Each command is the `command` of its module in `commands`."""

import io
import signal
import sys
import warnings
from importlib import import_module
from types import FrameType
from typing import NoReturn

import click

from exactvec import __version__
from exactvec.cli.menu import Menu
from exactvec.support.errors import InputError

# Listed here so that --help imports none of them.
COMMANDS = {
    "demo": "Train on Python's own docstrings and show a few neighbours.",
    "train": "Embed text, a log, a graph, baskets, points or a matrix.",
    "count": "Count the pairs once, to train on them later.",
    "vocab": "Write a corpus's keys and counts, to count it in shards.",
    "merge": "Add up pairs that were counted in shards.",
    "similar": "Show the nearest neighbours of keys.",
    "recommend": "Recommend items for users, for a basket or session, or for everyone.",
    "embed": "Write a vector for each document.",
    "evaluate": "Score a model on words, labels, links or a held-out log.",
    "shift": "Rank keys by how far they moved between two models.",
    "plot": "Draw a map of keys, or the convergence curve.",
    "convert": "Write a model or a vector file in another format.",
    "compare": "Set the paper's energy beside its spectral solution on your data.",
    "paper": "Reproduce the paper's figures and table.",
    "info": "Describe this installation, a model or a pairs file.",
}


exactvec = Menu(
    "command",
    COMMANDS,
    lambda name: import_module(f"{__name__}.commands.{name}").command,
    help="word2vec solved exactly.\n\nFor example: exactvec train text book.txt -o vectors.txt",
    context_settings={"help_option_names": ["-h", "--help"]},
)
click.version_option(__version__)(exactvec)


def main(arguments: list[str] | None = None) -> NoReturn:
    """Run a command. A user's mistake ends in a line or two, never a traceback."""
    signal.signal(signal.SIGTERM, _terminate)
    warnings.formatwarning = lambda message, *place, **line: f"warning: {message}\n"
    if isinstance(sys.stdout, io.TextIOWrapper):  # The locale may lack a key's letters, or ρ.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        sys.exit(exactvec.main(arguments, "exactvec", standalone_mode=False) or 0)
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        sys.exit(error.exit_code)
    except click.NoSuchOption as error:
        path = error.ctx.command_path if error.ctx else "exactvec"
        _fail(f"{error.format_message()} See {path} --help", error.exit_code)
    except click.ClickException as error:
        _fail(error.format_message(), error.exit_code)
    except click.Abort:
        _fail("interrupted", 128 + signal.SIGINT)
    except InputError as error:
        _fail(error.with_flags)
    except OSError as error:
        _fail(f"{error.filename}: {error.strerror}" if error.filename else str(error))
    except MemoryError as error:
        _fail(f"out of memory: {error}")
    except ModuleNotFoundError as error:
        _fail(str(error))


def _terminate(number: int, frame: FrameType | None) -> NoReturn:
    # Leaving by an exception lets temporary files be removed on the way out.
    _fail("terminated", 128 + number)


def _fail(message: str, status: int = 1) -> NoReturn:
    click.echo(f"error: {message}", err=True)
    sys.exit(status)
