"""Pairs from a log of interactions or of sessions."""

import re
from dataclasses import dataclass, replace
from datetime import timedelta
from typing import Any

import numpy as np

from exactvec.matrices.weights import SparseWeights
from exactvec.pairs.features.encoding import Encoding, match_features, split_options
from exactvec.pairs.logs.histories import Histories, starts_of, window_profile
from exactvec.pairs.logs.reading import Log, read_log
from exactvec.pairs.pairs import MAX_WINDOW, Pairs
from exactvec.support.digest import digest_arrays
from exactvec.support.errors import InputError, check_whole, option
from exactvec.support.parts import Parts, pack_parts
from exactvec.support.resources import check_fits, resolve_threads
from exactvec.support.types import Array
from exactvec.tables.columns import Keys, keys_by_frequency

DEFAULT_SESSION_WINDOW = 5
DEFAULT_LOG_MIN_COUNT = 1
# For each row, while the rows are sorted and weighed.
ROW_BYTES = 80
# In seconds, this is past the year 5000.
LEAST_MILLISECONDS = 1e11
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
            The fit uses those two only where they improve the ranking of held-out rows.
        min_count: Drop items that have fewer users.
        features: The items' features, as for `graph_pairs`. They place the items that no user has.
        table_options: The fields of `TableOptions` and, after `features_`, those of the features.

    Example:
        >>> interaction_pairs([("ana", "tea"), ("ana", "milk"), ("bo", "tea")]).shape
        (2, 2)
    """
    table_options, feature_options = split_options(features, table_options)
    found = _read(log, "interactions", min_count, table_options)
    users, owners = _by_name(found.owners)
    rows, values = _last_of_each(found, owners)
    items = _Items.of(found, rows, min_count, features, feature_options)
    repeated, is_kept = len(owners) - len(rows), items.places[rows] >= 0
    rows = rows[is_kept]
    owners, members = owners[rows], items.places[rows]
    order = np.lexsort((members, *([] if found.times is None else [found.times[rows]]), owners))
    starts = starts_of(np.bincount(owners, minlength=len(users)))
    strengths = (
        None if values is None else _strengths(values[is_kept][order], owners[order], starts)
    )
    histories = Histories(
        starts, members[order], len(items.names), users, found.times is not None, strengths
    )
    ones = replace(histories, strengths=None).frequent(min_count).by_list()
    summary = {"users": len(users), "items": items.frequent, "interactions": len(ones.values)}
    summary["repeated rows merged"] = repeated
    pairs = Pairs(users, items.names, ones, "interactions", {"min_count": int(min_count)}, summary)
    return _with_log(pairs, items, histories)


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
    """
    check_whole("window", window, 1, MAX_WINDOW)
    seconds = None if gap is None else _seconds(gap)
    table_options, feature_options = split_options(features, table_options)
    found = _read(log, "sessions" if gap is None else "events", min_count, table_options)
    notes: dict[str, Any] = {}
    users, owners = _by_name(found.owners)
    rows = found.order_by(owners)
    lists = owners[rows]
    if seconds is not None:
        _check_times(found, gap)
        assert found.times is not None
        is_new_user = np.diff(lists, append=-1) != 0
        ends = is_new_user | (np.diff(found.times[rows], append=np.inf) > seconds)
        sessions, is_last = starts_of(ends)[:-1], is_new_user[ends]
        # Each user's last session takes the user's name, and the earlier ones follow them all.
        lists = np.where(is_last, is_last.cumsum(), len(users) + (~is_last).cumsum())[sessions] - 1
        order = np.argsort(lists, kind="stable")
        rows, lists, notes["users"] = rows[order], lists[order], len(users)
    count = int(lists.max()) + 1
    items = _Items.of(found, rows, min_count, features, feature_options)
    members = items.places[rows]
    sizes = np.bincount(lists[members >= 0], minlength=count)
    histories = Histories(starts_of(sizes), members[members >= 0], len(items.names), users)
    fitted = histories.frequent(min_count)
    weights = session_weights(fitted, window, resolve_threads(threads))
    if not len(weights.values):
        raise InputError(f"{found.name}: no session has two different items")
    summary = {"sessions": count, "items": items.frequent, "events": len(fitted.members)} | notes
    settings = {"window": int(window), "gap": seconds, "min_count": int(min_count)}
    pairs = Pairs(items.names, items.names, weights, "sessions", settings, summary)
    return _with_log(pairs, items, histories)


def session_weights(histories: Histories, window: int, threads: int) -> SparseWeights:
    return histories.by_item(window_profile(window), threads)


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
    parts: Parts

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
            notes, parts = notes | more, table.as_parts() | Encoding.fitted(table).as_parts()
        index = {name: place for place, name in enumerate(names)}
        places = np.array([index.get(name, -1) for name in distinct], np.int32)
        return cls(names, frequent, places[log.items.codes], notes, parts)


def _with_log(pairs: Pairs, items: _Items, histories: Histories) -> Pairs:
    parts = {**items.parts, **histories.as_parts()}
    summary = {name: value for name, value in (pairs.summary | items.notes).items() if value}
    # The fit reads the parts too, so a checkpoint must know when they change.
    digest = digest_arrays(pack_parts(parts)[1].values(), 1)
    return replace(pairs, settings=pairs.settings | {"log": digest}, summary=summary, parts=parts)


def _by_name(keys: Keys) -> tuple[list[str], Array]:
    """The keys in order, whole numbers by their value, and each row's place among them."""
    names = keys.distinct
    forms: list[Any] = (
        [(len(name), name) for name in names] if all(map(str.isdecimal, names)) else names
    )
    order = sorted(range(len(names)), key=forms.__getitem__)
    return [names[at] for at in order], np.argsort(order).astype(np.int32)[keys.codes]


def _last_of_each(log: Log, owners: Array) -> tuple[Array, Array | None]:
    """The latest row of each user and item, and the sum of their values; with none, their count."""
    places = owners.astype(np.int64) << 32 | log.items.codes
    order = log.order_by(places)
    lasts = np.flatnonzero(np.diff(places[order], append=-1))
    firsts = np.concatenate([[0], lasts[:-1] + 1])
    # Only the order of the sums matters, so they are scaled down, exactly, not to overflow.
    values = np.add.reduceat(
        np.ones(len(order)) if log.values is None else log.values[order] * 2.0**-32, firsts
    )
    return order[lasts], values if values.min() < values.max() else None


def _strengths(values: Array, owners: Array, starts: Array) -> Array:
    """Ranks, so that neither the scale of the values nor one huge count matters. Ties share one."""
    order = np.lexsort((values, owners))
    opens = (np.diff(owners, prepend=-1) != 0) | (np.diff(values[order], prepend=np.nan) != 0)
    bounds = np.append(np.flatnonzero(opens), len(order))
    middles = ((bounds[:-1] + bounds[1:]) / 2).repeat(np.diff(bounds))
    strengths = np.empty(len(order), np.float32)
    strengths[order] = 0.5 + (middles - starts[owners]) / np.diff(starts)[owners]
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
    if has_unit and log.times.min() > LEAST_MILLISECONDS:
        raise InputError(
            f"{log.name}: times such as {log.times[0]:.0f} are too large to be seconds; give the "
            "gap as a bare number in their unit, as in "
            f"{option('gap', round(1000 * _seconds(gap)))} for milliseconds"
        )
