"""Pairs from a log of interactions or of sessions."""

import re
from dataclasses import dataclass, replace
from datetime import timedelta
from typing import Any

import numpy as np

from exactvec.features.encoding import (
    FEATURE_KEYWORDS,
    Encoding,
    match_features,
    parts_digest,
    split_options,
)
from exactvec.pairs import MAX_WINDOW, Pairs
from exactvec.recommend.histories import Histories, window_profile
from exactvec.recommend.pairs import InteractionPairs, SessionPairs
from exactvec.recommend.reading import Log, read_log
from exactvec.support.csr import Csr, offsets, pair_codes
from exactvec.support.errors import InputError, check_keywords, check_whole, option
from exactvec.support.resources import check_fits, resolve_threads
from exactvec.support.types import Array
from exactvec.tables.columns import Keys, keys_by_frequency

DEFAULT_SESSION_WINDOW = 5
DEFAULT_LOG_MIN_COUNT = 1
# For each row, while the rows are sorted and weighed.
ROW_BYTES = 80
# Numbers in these ranges are seldom seconds: the likely unit, its seconds, and a format of dates.
NOT_SECONDS = (
    (25_000, 60_000, "a spreadsheet's days", 86_400, ""),
    (1.9e7, 2.1e7, "seconds", 1, "%Y%m%d"),
    (1.9e13, 2.1e13, "seconds", 1, "%Y%m%d%H%M%S"),
    (1e11, 1e14, "milliseconds", 1e-3, ""),
    (1e14, 1e17, "microseconds", 1e-6, ""),
    (1e17, np.inf, "nanoseconds", 1e-9, ""),
)
_DURATION = re.compile(
    r"(\d+\.?\d*|\.\d+) *((?:sec|second|min|minute|hour|day|week)s?|[smhdw]?)", re.IGNORECASE
)
_SECONDS = {"": 1, "s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 604_800}


def interaction_pairs(
    log: Any, *, min_count: int = DEFAULT_LOG_MIN_COUNT, features: Any = None, **table_options: Any
) -> Pairs:
    """Users × items, with a 1 for each item that a user has. The model's keys will be the items.

    Args:
        log: A file, a data frame or a list of tuples: user, item, and perhaps a value and a time.
            A SciPy sparse matrix is users × items.
            The fit uses those two only where they improve the ranking of held-out rows.
        min_count: Drop items that have fewer users.
        features: The items' features, as for `graph_pairs`. They place the items that no user has.
        table_options: The fields of `TableOptions`, `time_format` as for `strptime`, `layout`
            (long or lists) and, after `features_`, those of the features.

    Returns:
        `Pairs`, ready for `fit`.

    Example:
        >>> ev.interaction_pairs([("ana", "tea"), ("ana", "milk"), ("bo", "tea")]).shape
        (2, 2)
    """
    check_keywords("interaction_pairs", table_options, *FEATURE_KEYWORDS, "time_format", "layout")
    table_options, feature_options = split_options(features, table_options)
    found = _read(log, "interactions", min_count, table_options)
    users, row_ids = _by_name(found.owners)
    rows, values = _last_of_each(found, row_ids)
    items = _Items.of(found, rows, min_count, features, feature_options)
    repeated, is_kept = len(row_ids) - len(rows), items.places[rows] >= 0
    rows = rows[is_kept]
    row_ids, indices = row_ids[rows], items.places[rows]
    order = np.lexsort((indices, *([] if found.times is None else [found.times[rows]]), row_ids))
    indptr = offsets(np.bincount(row_ids, minlength=len(users)))
    strengths = (
        None if values is None else _strengths(values[is_kept][order], row_ids[order], indptr)
    )
    lists = Csr(indptr, indices[order], strengths)
    histories = Histories(lists, len(items.names), users, found.times is not None)
    ones = histories.without_strengths().frequent(min_count).by_list()
    summary = {"users": len(users), "items": items.frequent, "interactions": ones.nnz}
    summary["repeated rows merged"] = repeated
    described = items.describe({"min_count": int(min_count)}, summary, histories)
    return InteractionPairs(users, items.names, ones, "interactions", **described)


def session_pairs(
    log: Any,
    window: int = DEFAULT_SESSION_WINDOW,
    *,
    gap: str | float | timedelta | None = None,
    min_count: int = DEFAULT_LOG_MIN_COUNT,
    features: Any = None,
    threads: int | None = None,
    **table_options: Any,
) -> Pairs:
    """Pairs of items that lie near each other in a session.

    Args:
        log: A file, a data frame or a list of tuples: session, item, and perhaps a time, which may
            be a number or a date. With no time, the rows are in order.
        window: An item k places away counts (window − k + 1) / window.
        gap: Take the first column as a user, and start a new session after a pause longer than
            this: "30m", "2h", "1d" or seconds. Times that are numbers are taken as seconds.
        min_count: Drop items that occur less often.
        features, table_options: As for `interaction_pairs`.
        threads: As for `fit`.

    Returns:
        `Pairs`, ready for `fit`.

    Example:
        >>> ev.session_pairs([("s1", "tea"), ("s1", "milk"), ("s2", "tea")]).keys
        ['tea', 'milk']
    """
    check_keywords("session_pairs", table_options, *FEATURE_KEYWORDS, "time_format", "layout")
    check_whole("window", window, 1, MAX_WINDOW)
    seconds = None if gap is None else _seconds(gap)
    table_options, feature_options = split_options(features, table_options)
    found = _read(log, "sessions" if gap is None else "events", min_count, table_options)
    notes: dict[str, Any] = {}
    users, row_ids = _by_name(found.owners)
    rows, opens = found.sessions(row_ids, seconds)
    lists = row_ids[rows]
    if seconds is not None:
        _check_times(found, gap)
        # Each user's last session takes the user's name, and the earlier ones follow them all.
        is_last = np.diff(lists[opens], append=-1) != 0
        numbers = np.where(is_last, is_last.cumsum(), len(users) + (~is_last).cumsum()) - 1
        order = np.argsort(lists := numbers[opens.cumsum() - 1], kind="stable")
        rows, lists, notes["users"] = rows[order], lists[order], len(users)
    sizes = np.bincount(lists)
    items = _Items.of(found, rows, min_count, features, feature_options)
    owners = None if seconds is None else row_ids[rows[sizes.cumsum() - 1]]
    histories = replace(
        Histories.of_known(sizes, items.places[rows], len(items.names)), users=users, owners=owners
    )
    fitted = histories.frequent(min_count)
    weights = fitted.by_item(window_profile(window), resolve_threads(threads))
    if not weights.nnz:
        raise InputError(f"{found.name}: no session has two different items")
    summary = {"sessions": len(sizes), "items": items.frequent, "events": len(fitted.rows.indices)}
    settings = {"window": int(window), "gap": seconds, "min_count": int(min_count)}
    described = items.describe(settings, summary | notes, histories)
    return SessionPairs(items.names, items.names, weights, "sessions", **described)


def _read(log: Any, kind: str, min_count: int, options: dict[str, Any]) -> Log:
    check_whole("min_count", min_count, 1)
    found = read_log(log, kind, **options)
    check_fits(ROW_BYTES * len(found.items.codes), found.name)
    return found


@dataclass(frozen=True)
class _Items:
    """
    Attributes:
        names: The `frequent` ones, most frequent first, and then any others that have features.
        places: For each row of the log, its item's place in `names`, or −1.
    """

    names: list[str]
    frequent: int
    places: Array
    notes: dict[str, Any]
    parts: dict[str, Any]

    @classmethod
    def of(
        cls, log: Log, rows: Array, min_count: int, features: Any, options: dict[str, Any]
    ) -> "_Items":
        distinct = log.items.distinct
        counts = np.bincount(log.items.codes[rows], minlength=len(distinct))
        frequent = int(np.count_nonzero(counts >= min_count))
        if frequent < 2:
            after = f" after {option('min_count', min_count)}" if min_count > 1 else ""
            raise InputError(
                f"{log.name} has {frequent} item{'s' * (frequent != 1)}{after}; it takes two"
            )
        ranked = [distinct[code] for code in keys_by_frequency(distinct, counts).tolist()]
        names, rare, parts = ranked[:frequent], ranked[frequent:], {}
        notes = {"items below the minimum count": len(rare)} | log.notes
        if features is not None:
            names, table, more = match_features(features, options, names, "item", rare=rare)
            notes, parts = notes | more, {"features": table, "encoding": Encoding.fitted(table)}
        index = {name: place for place, name in enumerate(names)}
        places = np.array([index.get(name, -1) for name in distinct], np.int32)
        return cls(names, frequent, places[log.items.codes], notes, parts)

    def describe(
        self, settings: dict[str, Any], summary: dict[str, Any], histories: Histories
    ) -> dict[str, Any]:
        """The fields of the pairs that follow their kind."""
        # Who owns a list changes no fit, so it is no reason to refuse a checkpoint.
        settings = settings | {
            "log": parts_digest(replace(histories, owners=None), *self.parts.values())
        }
        summary = {name: value for name, value in (summary | self.notes).items() if value}
        return {"settings": settings, "summary": summary, "histories": histories, **self.parts}


def _by_name(keys: Keys) -> tuple[list[str], Array]:
    """The keys in order, whole numbers by their value, and each row's place among them."""
    names = keys.distinct
    forms: list[Any] = (
        [(len(name), name) for name in names] if all(map(str.isdecimal, names)) else names
    )
    order = sorted(range(len(names)), key=forms.__getitem__)
    return [names[at] for at in order], np.argsort(order).astype(np.int32)[keys.codes]


def _last_of_each(log: Log, row_ids: Array) -> tuple[Array, Array | None]:
    """The latest row of each user and item, and the sum of their values; with none, their count."""
    places = pair_codes(row_ids, log.items.codes)
    order = log.order_by(places)
    lasts = np.flatnonzero(np.diff(places[order], append=-1))
    firsts = np.concatenate([[0], lasts[:-1] + 1])
    # Only the order of the sums matters, so they are scaled down, exactly, not to overflow.
    values = np.add.reduceat(
        np.ones(len(order)) if log.values is None else log.values[order] * 2.0**-32, firsts
    )
    return order[lasts], values if values.min() < values.max() else None


def _strengths(values: Array, row_ids: Array, indptr: Array) -> Array:
    """Ranks, so that neither the scale of the values nor one huge count matters. Ties share one."""
    order = np.lexsort((values, row_ids))
    opens = (np.diff(row_ids, prepend=-1) != 0) | (np.diff(values[order], prepend=np.nan) != 0)
    bounds = np.append(np.flatnonzero(opens), len(order))
    middles = ((bounds[:-1] + bounds[1:]) / 2).repeat(np.diff(bounds))
    strengths = np.empty(len(order), np.float32)
    strengths[order] = 0.5 + (middles - indptr[row_ids]) / np.diff(indptr)[row_ids]
    return strengths


def _seconds(gap: Any) -> float:
    match = _DURATION.fullmatch(
        f"{gap.total_seconds():f}" if isinstance(gap, timedelta) else str(gap).strip()
    )
    if not match or not float(match[1]) > 0:
        raise InputError(f"gap must be a time such as 30m, 2h, 1d or 90s, or seconds; got {gap!r}")
    return float(match[1]) * _SECONDS[match[2][:1].lower()]


def _check_times(log: Log, gap: Any) -> None:
    if log.times is None:
        raise InputError(
            f"{option('gap')} needs times, and none were found in {log.name}; "
            f"name the user, the item and the time with {option('columns')}"
        )
    has_unit = isinstance(gap, timedelta) or str(gap).strip()[-1].isalpha()
    if not has_unit or log.times.dtype.kind in "mM":
        return
    least, most = log.times.min(), log.times.max()
    for low, high, unit, length, format in NOT_SECONDS:
        if low < most < high and (low < least or length < 1):
            bare = float(f"{_seconds(gap) / length:.6g}")
            as_dates = f"pass {option('time_format', format)} if they are dates, or " * bool(format)
            raise InputError(
                f"{log.name}: times such as {most:.0f} may not be seconds; {as_dates}give the gap "
                "as a bare number in their unit, as in "
                f"{option('gap', int(bare) if bare >= 1 and not bare % 1 else bare)} for {unit}"
            )
