"""exactvec embed"""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any, BinaryIO

import click
import numpy as np

from exactvec.cli.options import (
    json_option,
    limit_option,
    model_argument,
    output_option,
    quiet_option,
    setting,
    together,
)
from exactvec.cli.summary import Summary
from exactvec.cli.text_kinds import READING_OPTIONS, SEPARATOR_OPTION
from exactvec.jobs import load
from exactvec.support.errors import InputError
from exactvec.support.output import atomic_write, check_output
from exactvec.support.progress import stage
from exactvec.support.types import Array
from exactvec.text.corpus.rules import KINDS
from exactvec.text.documents import UNITS


@click.command()
@model_argument
@click.argument("inputs", nargs=-1, required=True, metavar="DOCUMENTS...")
@output_option("A .npy file, with a row for each document.")
@setting("--per", UNITS, "What a document is in a plain file. A record is always one.", UNITS[0])
@setting("--kind", KINDS, "For a vector file: how to split the documents.")
@together([*READING_OPTIONS, SEPARATOR_OPTION, limit_option, quiet_option, json_option])
def command(
    model_path: str,
    inputs: tuple[str, ...],
    output: str,
    kind: str | None,
    limit: int | None,
    quiet: bool,
    as_json: bool,
    **options: Any,
) -> None:
    """Write a vector for each document: a line, a record or a file.

    A document with no word that has a vector gets zeros, and is counted as empty. With
    --per file, NAME.files.json beside NAME.npy lists the file of each row.
    """
    summary = Summary(as_json, quiet)
    if Path(output).suffix.lower() != ".npy":
        raise InputError(f"{output}: the vectors of documents are saved as .npy")
    files: list[str] | None = [] if options["per"] == "file" else None
    outputs = [output] if files is None else [output, str(Path(output).with_suffix(".files.json"))]
    for path in outputs:
        check_output(path, [model_path, *inputs])
    model = load(model_path, limit)
    given = {name: value for name, value in options.items() if value is not None}
    blocks = model.documents(kind).embed(list(map(Path, inputs)), files=files, **given)
    with atomic_write(output) as file:
        rows, empty = _write_rows(file, blocks, not quiet)
        if files is not None:
            file.flush()  # A full disk must show before the other file is replaced.
            with atomic_write(outputs[1]) as listing:
                listing.write(f"{json.dumps(files, indent=0)}\n".encode())
    summary.add({"documents": rows, "empty documents": empty, "dim": model.dim})
    summary.print(outputs)


def _write_rows(file: BinaryIO, blocks: Iterable[Array], progress: bool) -> tuple[int, int]:
    """NumPy pads a header so that the number of rows can grow in place."""
    rows = empty = 0
    with stage(progress, "embedding", None, "documents") as embedding:
        for block in blocks:
            rows, empty = rows + len(block), empty + int((~block.any(axis=1)).sum())
            header = np.lib.format.header_data_from_array_1_0(block)
            file.seek(0)
            np.lib.format.write_array_header_1_0(file, header | {"shape": (rows, block.shape[1])})
            file.seek(0, 2)
            file.write(block.tobytes())
            embedding.advance(len(block))
    return rows, empty
