"""The kinds of input that come as tables or arrays."""

from typing import Any

import click

from exactvec.cli.inputs import Kind
from exactvec.cli.options import LOG_OPTIONS, TABLE_OPTIONS, Option, second_table_options, setting
from exactvec.features.reading import FEATURE_LAYOUTS
from exactvec.graph.builder import DEFAULT_WALK_WINDOW, graph_pairs
from exactvec.graph.files import GRAPH_FORMATS
from exactvec.jobs import load
from exactvec.matrix.basket_files import BASKET_LAYOUTS
from exactvec.matrix.baskets import DEFAULT_BASKET_MIN_COUNT, basket_pairs
from exactvec.matrix.builder import matrix_pairs
from exactvec.matrix.files import MATRIX_LAYOUTS
from exactvec.matrix.kernel import DEFAULT_NEIGHBORS, DENSE_BY_DEFAULT
from exactvec.matrix.points import point_pairs
from exactvec.model.formats import BINARY, MODEL, suffix_of
from exactvec.recommend.builders import (
    DEFAULT_LOG_MIN_COUNT,
    DEFAULT_SESSION_WINDOW,
    interaction_pairs,
    session_pairs,
)
from exactvec.storage.archive import HEADER, has_member
from exactvec.support.files import named_suffix
from exactvec.tables.arrays import ARRAY_FORMATS


def _keys_option(flag: str, what: str) -> Option:
    return click.option(flag, type=click.Path(), help=f"A file that names {what}, one a line.")


def _feature_options(of: str) -> list[Option]:
    return [
        setting(
            "--features",
            click.Path(),
            f"The {of}' words, tags or numbers: a table, a matrix or another model.",
            metavar="FILE",
        ),
        setting(
            "--features-layout", FEATURE_LAYOUTS, "A feature on each row, or a row for each key."
        ),
        setting(
            "--features-row-keys/--no-features-row-keys",
            bool,
            "Whether a grid's first column holds keys.",
        ),
        *second_table_options("features"),
    ]


def _loaded(options: dict[str, Any]) -> dict[str, Any]:
    """--features may name a model, or vectors under a suffix that no table has."""
    path = options.get("features")
    if path and (
        has_member(path, HEADER)
        if suffix_of(path) == MODEL
        else named_suffix(path) in (".vec", BINARY)
    ):
        return options | {"features": load(path)}
    return options


_ROW_KEYS = setting("--row-keys/--no-row-keys", bool, "Whether a table's first column holds keys.")

TABLE_KINDS = [
    Kind(
        "graph",
        "Edges in a table, an adjacency list or matrix, GraphML, GML or GEXF.",
        [
            setting(
                "--window", int, "Pair nodes up to this many steps apart.", DEFAULT_WALK_WINDOW
            ),
            setting(
                "--directed/--undirected",
                bool,
                "Whether walks follow the edges' direction.",
                "edges are undirected; a matrix is directed unless symmetric",
            ),
            setting(
                "--bipartite", bool, "Keep the ids of the two columns apart, as user:7 and item:7."
            ),
            _keys_option("--keys", "a matrix's nodes"),
            setting("--weight", str, "The column or attribute that holds an edge's weight."),
            setting("--format", GRAPH_FORMATS, "The file's format.", "by its banner or suffix"),
            *TABLE_OPTIONS,
            *_feature_options("nodes"),
        ],
        lambda inputs, options, threads, progress: graph_pairs(inputs[0], **_loaded(options)),
    ),
    Kind(
        "interactions",
        "A log of user and item, with perhaps a value and a time.",
        [
            setting("--min-count", int, "Drop items with fewer users.", DEFAULT_LOG_MIN_COUNT),
            *LOG_OPTIONS,
            *TABLE_OPTIONS,
            *_feature_options("items"),
        ],
        lambda inputs, options, threads, progress: interaction_pairs(inputs[0], **_loaded(options)),
    ),
    Kind(
        "sessions",
        "A log of session and item, in order of a time or of its rows.",
        [
            setting(
                "--gap",
                str,
                "Cut each user's log at longer pauses: 30m, 2h, 1d or seconds.",
                metavar="TIME",
            ),
            setting(
                "--window", int, "Pair items up to this many places apart.", DEFAULT_SESSION_WINDOW
            ),
            setting("--min-count", int, "Drop rarer items.", DEFAULT_LOG_MIN_COUNT),
            *LOG_OPTIONS,
            *TABLE_OPTIONS,
            *_feature_options("items"),
        ],
        lambda inputs, options, threads, progress: session_pairs(
            inputs[0], threads=threads, **_loaded(options)
        ),
    ),
    Kind(
        "baskets",
        "Unordered sets of items: one a line, or one row for each item.",
        [
            setting(
                "--layout",
                BASKET_LAYOUTS,
                "One basket a line; the same after an id; or a basket and an item a row.",
            ),
            setting("--min-count", int, "Drop items in fewer baskets.", DEFAULT_BASKET_MIN_COUNT),
            *TABLE_OPTIONS,
        ],
        lambda inputs, options, threads, progress: basket_pairs(inputs[0], **options),
    ),
    Kind(
        "points",
        "A row of coordinates for each point: a table, .npy or .npz.",
        [
            setting(
                "--neighbors --neighbours neighbors",
                int,
                "Keep each point's nearest neighbours only.",
                f"all up to {DENSE_BY_DEFAULT:,} points, then {DEFAULT_NEIGHBORS}",
            ),
            setting(
                "--scale",
                float,
                "α in exp(−distance² / α).",
                "2 × the largest squared distance to a nearest neighbour",
            ),
            _keys_option("--keys", "the points"),
            _ROW_KEYS,
            *TABLE_OPTIONS,
        ],
        lambda inputs, options, threads, progress: point_pairs(
            inputs[0], threads=threads, progress=progress, **options
        ),
    ),
    Kind(
        "matrix",
        "A non-negative matrix: a table, triples, .mtx, .npz or .npy.",
        [
            setting(
                "--layout",
                MATRIX_LAYOUTS,
                "A table of numbers, or a row, a column and a value on each line.",
            ),
            setting("--format", ARRAY_FORMATS, "The file's format.", "by its banner or suffix"),
            _keys_option("--keys", "the rows"),
            _keys_option("--context-keys", "the columns"),
            _ROW_KEYS,
            *TABLE_OPTIONS,
        ],
        lambda inputs, options, threads, progress: matrix_pairs(inputs[0], **options),
    ),
]
