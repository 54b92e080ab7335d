"""Adding up pairs that were counted in shards."""

import filecmp
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from exactvec.matrices.weights import SparseWeights
from exactvec.pairs import Pairs, read_pairs
from exactvec.support.errors import InputError
from exactvec.support.progress import ProgressOption
from exactvec.support.resources import Resources
from exactvec.support.spool import release_pages
from exactvec.support.types import PathLike
from exactvec.text.corpus.rules import KINDS, TextPairs
from exactvec.text.corpus.runs import RunSum
from exactvec.text.corpus.stream import MISSING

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
    first = _load(paths[0])
    weights = _counts(first)
    runs, alike = RunSum(resources), defaultdict[str, list[PathLike]](list)
    for path in paths:
        shard = _load(path)
        counts = _counts(shard)
        _check_match(shard, first, f"{path} does not match {paths[0]}")
        earlier = alike[repr(shard.summary)]
        if counts.nnz and (same := [x for x in earlier if filecmp.cmp(x, path, shallow=False)]):
            raise InputError(f"{path} repeats {same[0]}: a shard is named twice, or was copied")
        earlier.append(path)
        runs.add(counts.rows, tokens=[shard.summary.get(name, 0) for name in _ADDED])
    run = runs.total(progress)
    totals = zip(_ADDED, runs.tokens, strict=True)
    summary = first.summary | {name: total for name, total in totals if total}
    summary["distinct pairs"] = len(run.data)
    return replace(first, weights=SparseWeights(run, first.shape, weights.scale), summary=summary)


def coverage_note(pairs: Pairs) -> str:
    """Whether shards seem to be missing or to overlap. Either may be meant, so both are allowed."""
    assert isinstance(pairs, TextPairs)
    kept, total = pairs.summary["tokens kept"], pairs.corpus.tokens
    if pairs.corpus.is_estimate or kept == total:
        return ""
    excess = f"{100 * abs(kept - total) / total:.3g}%"
    if kept < total:
        return f"{excess} of the vocabulary's {total:,} tokens are missing; is a shard left out?"
    return f"the shards hold {excess} more than the vocabulary's {total:,} tokens; do they overlap?"


def _load(path: PathLike) -> Pairs:
    def class_of(kind: str) -> type[Pairs]:
        if kind not in KINDS:
            raise InputError(f"{path} holds pairs of {kind}; only text and tokens can be merged")
        return TextPairs

    return read_pairs(path, class_of)


def _counts(pairs: Pairs) -> SparseWeights:
    assert isinstance(pairs.weights, SparseWeights)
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
