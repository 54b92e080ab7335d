"""Adding up pairs that were counted in shards."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from exactvec.matrices.weights import SparseWeights
from exactvec.pairs.corpus.runs import Run, RunSum
from exactvec.pairs.corpus.stream import MISSING
from exactvec.pairs.pairs import Pairs, load_pairs
from exactvec.support.errors import InputError
from exactvec.support.progress import ProgressOption
from exactvec.support.resources import Resources
from exactvec.support.spool import release_pages
from exactvec.support.types import PathLike

_ADDED = ("tokens read", "tokens kept", MISSING)


def merge_pairs(
    paths: Sequence[PathLike],
    *,
    threads: int | None = None,
    memory: int | str | None = None,
    temp_dir: PathLike | None = None,
    progress: ProgressOption = None,
) -> Pairs:
    """The sum of pairs files that were counted with one vocabulary and the same options."""
    resources = Resources.resolve(threads, memory, temp_dir)
    if not paths:
        raise InputError("there are no pairs files to merge")
    if len({Path(path).resolve() for path in paths}) < len(paths):
        raise InputError("a pairs file is named twice, so it would be counted twice")
    first = load_pairs(paths[0])
    weights = _counts(first, paths[0])
    runs = RunSum(resources)
    for path in paths:
        shard = load_pairs(path)
        counts = _counts(shard, path)
        _check_match(shard, first, f"{path} does not match {paths[0]}")
        runs.add(Run(*counts.rows), tokens=[shard.summary.get(name, 0) for name in _ADDED])
    run = runs.total(progress)
    totals = zip(_ADDED, runs.tokens, strict=True)
    summary = first.summary | {name: total for name, total in totals if total}
    summary["distinct pairs"] = len(run.values)
    return replace(first, weights=SparseWeights(*run, first.shape, weights.scale), summary=summary)


def _counts(pairs: Pairs, path: PathLike) -> SparseWeights:
    if pairs.kind not in ("text", "tokens") or not isinstance(pairs.weights, SparseWeights):
        raise InputError(f"{path} holds pairs of {pairs.kind}; only text and tokens can be merged")
    for array in pairs.weights.rows:  # Loading checked every page.
        release_pages(array)
    return pairs.weights


def _check_match(shard: Pairs, first: Pairs, opening: str) -> None:
    ours, theirs = ({"kind": pairs.kind, **pairs.settings} for pairs in (shard, first))
    if ours.get("vocabulary") != theirs.get("vocabulary"):
        raise InputError(
            f"{opening}: their vocabularies differ. Run `exactvec vocab` on all the shards, "
            "then count each with --vocabulary"
        )
    for name in theirs | ours:
        if ours.get(name) != (value := theirs.get(name)):
            raise InputError(f"{opening}: its {name} is {ours.get(name)}, not {value}")
