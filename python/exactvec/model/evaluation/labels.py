"""Node classification, by the protocol of DeepWalk and NetMF."""

from collections.abc import Container, Iterable, Sequence
from dataclasses import replace
from itertools import chain
from numbers import Real

import numpy as np

from exactvec.model.embedding import Embedding
from exactvec.model.evaluation.score import Score
from exactvec.model.neighbours import rows_of
from exactvec.support.errors import InputError, check_whole, import_extra, option
from exactvec.support.progress import ProgressOption, stage
from exactvec.support.types import Array, PathLike
from exactvec.tables import Role, Table, TableOptions, read_table
from exactvec.tables.cells import as_strings
from exactvec.tables.roles import names_roles
from exactvec.tables.rows import Rows
from exactvec.tables.sheet import open_table
from exactvec.tables.table import assign_roles, read_columns, sheet_with

LABEL_ROLES = (
    Role("key", ("node", "id", "word", "item", "user", "name")),
    Role("label", (r"labels?\d*", "class|group|category|community|tag")),
)
DEFAULT_FRACTION = 0.1
DEFAULT_SPLITS = 10
DEFAULT_SEED = 0


def read_labels(
    model: Embedding, path: PathLike, table_options: TableOptions | None = None
) -> tuple[Table, Array]:
    """A table with a line for each label of a key, and each line's row in the model, or −1."""
    table = _label_table(path, table_options or TableOptions(), model.space.index)
    keys = table.keys["key"]
    rows = rows_of(keys.distinct, model.space.index)
    if (rows < 0).all():
        raise InputError(
            f"{table.name}: none of its keys, such as {keys.distinct[0]!r:.40}, is in the model, "
            f"whose keys are like {model.keys[0]!r:.40}"
        )
    return table, rows[keys.codes]


def _label_table(path: PathLike, options: TableOptions, keys: Container[str]) -> Table:
    """A key has several labels on one line if the lines differ in length, or `columns` says so."""
    with open_table(path, options) as rows:
        if isinstance(rows, Rows) and options.columns is None:
            lines = [row.cells for row in rows.peek()]
            is_headed = options.header or any(
                names_roles(cells, LABEL_ROLES) for cells in lines[:8]
            )
            may_be_title = bool(lines) and lines[0][0] not in keys
            if not is_headed and len(set(map(len, lines[may_be_title:])) - {1}) > 1:
                return _several_a_line(rows.name, lines)
        sheet = sheet_with(rows, LABEL_ROLES, options)
        if len(options.columns or ()) > len(LABEL_ROLES):
            batches = sheet.batches(sheet.places)
            cells = (zip(*map(as_strings, columns), strict=True) for _, columns in batches)
            return _several_a_line(rows.name, chain.from_iterable(cells))
        labels = LABEL_ROLES[1].find(sheet.headings) if sheet.headings else range(1, sheet.width)
        if options.columns is None and len(labels) > 1:
            raise InputError(
                f"{rows.name} has {sheet.width} columns; list the key's, and then each that holds "
                f"a label, in {option('columns')}"
            )
        return read_columns(sheet, assign_roles(sheet, LABEL_ROLES))


def _several_a_line(name: str, lines: Iterable[Sequence[str]]) -> Table:
    pairs = [(key, label) for key, *labels in lines for label in labels if label]
    return replace(read_table(pairs, LABEL_ROLES), name=name, notes={})


def evaluate_labels(
    model: Embedding,
    path: PathLike,
    fraction: float = DEFAULT_FRACTION,
    splits: int = DEFAULT_SPLITS,
    seed: int = DEFAULT_SEED,
    table_options: TableOptions | None = None,
    progress: ProgressOption = None,
) -> Score:
    """Classify keys by one-against-rest logistic regression on their vectors.

    The classifier is told how many labels each test key has, and gives it that many.

    Args:
        model: The model to score.
        path: A table of keys and their labels.
        fraction: The fraction of the labelled keys that each split trains on.
        splits, seed: How many random splits to average over, and their seed.
        table_options: How to read the table.
        progress: As for `fit`.

    Returns:
        A `Score` with `micro_f1` and `macro_f1`, from 0 to 1.
    """
    check_whole("splits", splits, 1)
    check_whole("seed", seed, 0)
    if not isinstance(fraction, Real) or not 0 < fraction < 1:
        raise InputError(f"fraction must lie between 0 and 1; got {fraction!r}")
    table, rows = read_labels(model, path, table_options)
    features, truth = _examples(model, rows, table.keys["label"].codes)
    size = round(fraction * len(truth))
    if not 2 <= size < len(truth) or truth.shape[1] < 2:
        raise InputError(
            f"{table.name}: {len(truth):,} labelled keys, {truth.shape[1]:,} labels and a fraction "
            f"of {fraction} leave no task; it takes two labels, two keys to train and one to test"
        )
    random, results = np.random.default_rng(seed), []
    with stage(progress, "classifying", splits, "splits") as work:
        for _ in range(splits):
            train, test = np.split(random.permutation(len(truth)), [size])
            scores = [_odds(features[train], has, features[test]) for has in truth[train].T]
            results.append(_f1(truth[test], np.column_stack(scores)))
            work.advance()
    names = ("micro_f1", "macro_f1")
    details = {"fraction": fraction, "splits": splits, "seed": seed, "labels": truth.shape[1]}
    details |= zip((f"{name}_sd" for name in names), np.std(results, axis=0).tolist(), strict=True)
    measures = dict(zip(names, np.mean(results, axis=0).tolist(), strict=True))
    return Score(measures, len(truth), len(table.keys["key"].distinct), "keys", details)


def _examples(model: Embedding, rows: Array, labels: Array) -> tuple[Array, Array]:
    """Vectors and their labels, in the keys' sorted order, so two models get the same splits."""
    known = rows >= 0
    ordered = np.array(sorted(np.unique(rows[known]), key=model.keys.__getitem__))
    place = np.zeros(len(model), np.int64)
    place[ordered] = np.arange(len(ordered))
    present, columns = np.unique(labels[known], return_inverse=True)
    truth = np.zeros((len(ordered), len(present)), bool)
    truth[place[rows[known]], columns] = True
    return model.vectors[ordered].astype(np.float64), truth


def _odds(train: Array, has_label: Array, test: Array) -> Array:
    if has_label.all() or not has_label.any():
        return np.full(len(test), np.inf if has_label[0] else -np.inf)
    regression = import_extra("sklearn.linear_model", "sklearn").LogisticRegression
    classifier = regression(solver="liblinear", random_state=0).fit(train, has_label)
    return np.asarray(classifier.decision_function(test))


def _f1(truth: Array, scores: Array) -> tuple[float, float]:
    ranks = np.argsort(np.argsort(-scores, axis=1, kind="stable"), axis=1)
    predicted = ranks < truth.sum(axis=1, keepdims=True)
    hits, sizes = (predicted & truth).sum(axis=0), predicted.sum(axis=0) + truth.sum(axis=0)
    return float(2 * hits.sum() / sizes.sum()), float(np.mean(2 * hits / np.maximum(sizes, 1)))
