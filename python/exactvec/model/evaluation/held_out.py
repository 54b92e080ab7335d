"""How well a model predicts what was held out: the ranks of links, and the likelihood of pairs."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from exactvec.graph.builder import bipartite_prefixes
from exactvec.graph.edges import EDGE_ROLES
from exactvec.graph.model import Graph, GraphEmbedding
from exactvec.linalg.partition import blocked_partition
from exactvec.matrices.weights import Weights
from exactvec.model.embedding import Embedding
from exactvec.model.evaluation.score import Score
from exactvec.model.neighbours import DEFAULT_TOPN, Space, blocks
from exactvec.pairs import Pairs
from exactvec.support.csr import pair_codes
from exactvec.support.errors import InputError, check_whole
from exactvec.support.progress import ProgressOption, stage
from exactvec.support.resources import resolve_threads
from exactvec.support.types import Array, PathLike
from exactvec.tables import Keys, TableOptions, read_table


@dataclass(frozen=True)
class _Ranker:
    """How a model scores every target for some sources."""

    name: str
    sources: Space
    targets: Space
    scores: Callable[[Array], Array]
    popularity: Array | None = None


def evaluate_links(
    model: Embedding,
    path: PathLike,
    known: PathLike | None = None,
    topn: int = DEFAULT_TOPN,
    table_options: TableOptions | None = None,
    progress: ProgressOption = None,
) -> Score:
    """Rank each held-out link against all the targets that its source is not linked to.

    A whole model ranks by log p(target | source). Plain vectors, and a graph whose features are
    contexts, rank by cosine.

    Args:
        model: The model to score.
        path: A table of the held-out links.
        known: A table of the links that were trained on. They are left out of the ranking.
        topn: How many of the best count as a hit.
        table_options: How to read the table.
        progress: As for `fit`.

    Returns:
        A `Score` with `auc` and `hit_rate`.
    """
    check_whole("topn", topn, 1)
    graph = model.graph if isinstance(model, GraphEmbedding) else Graph(True, False)
    ranker, bipartite, undirected = _ranker(model), graph.bipartite, not graph.directed
    held_out, name, total = _read_links(path, ranker, table_options, bipartite)
    linked = _read_links(known, ranker, table_options, bipartite, undirected)[0] if known else {}
    kinds = _kinds(ranker, bipartite)
    sources, outcomes, baseline = np.array(sorted(held_out), np.int64), [], []
    with stage(progress, "ranking links", len(sources), "sources") as work:
        for block in blocks(len(sources), len(ranker.targets.keys)):
            for source, scores in zip(sources[block], ranker.scores(sources[block]), strict=True):
                targets = sorted(held_out[source])
                is_rival = ~ranker.targets.is_zero & (kinds is None or kinds != kinds[source])
                is_rival[[*targets, *linked.get(source, ())]] = False
                if is_rival.any():
                    outcomes.append(_outcomes(scores, targets, is_rival, topn))
                    if ranker.popularity is not None:
                        baseline.append(_outcomes(ranker.popularity, targets, is_rival, topn))
            work.reach(block.stop)
    if not outcomes:
        raise InputError(
            f"{name}: none of its {total:,} links can be ranked; each needs a source like "
            f"{model.keys[0]!r:.40}, a target like {ranker.targets.keys[0]!r:.40}, and a rival"
        )
    details = {"ranked_by": ranker.name, "top": topn}
    details |= {f"popularity_{name}": value for name, value in _measures(baseline).items()}
    return Score(_measures(outcomes), sum(map(len, outcomes)), total, "links", details)


def _ranker(model: Embedding) -> _Ranker:
    # Where features are contexts they take most of each row, and the nodes' own C stays short.
    # On Cora, the AUC is then 0.67 by probability and 0.94 by cosine.
    balance = model.balance if isinstance(model, GraphEmbedding) else None
    if model.context_vectors is None or (balance and balance.share):
        unit, fitted = model.space.unit, model.definition
        degrees = fitted.column_sums[: len(model)] if fitted else None
        return _Ranker(
            "cosine", model.space, model.space, lambda rows: unit[rows] @ unit.T, degrees
        )
    conditional = model.conditional
    # Z is the same for all of a source's targets, so the logits rank as the probabilities do.
    popularity = conditional.definition.column_sums
    return _Ranker("probability", model.space, conditional.contexts, conditional.logits, popularity)


def _kinds(ranker: _Ranker, bipartite: bool) -> Array | None:
    """Targets of a source's kind are no rivals: itself, or all its side of a bipartite graph."""
    keys = ranker.sources.keys
    if bipartite:
        return np.unique([key.partition(":")[0] for key in keys], return_inverse=True)[1]
    return np.arange(len(keys)) if keys == ranker.targets.keys else None


def _read_links(
    path: PathLike,
    ranker: _Ranker,
    options: TableOptions | None,
    bipartite: bool,
    both_ways: bool = False,
) -> tuple[dict[int, set[int]], str, int]:
    """The targets of each source that the model can score, the file's name, and its links."""
    table = read_table(path, EDGE_ROLES, options)
    ends = [table.keys["source"], table.keys["target"]]
    for place, prefix in enumerate(bipartite_prefixes(table) if bipartite else ()):
        keys = [k if k in ranker.sources.index else prefix + k for k in ends[place].distinct]
        ends[place] = Keys(ends[place].codes, keys)
    targets = defaultdict(set)
    for first, second in (ends, ends[::-1]) if both_ways else (ends,):
        rows = ranker.sources.solved_rows(first.distinct)[first.codes]
        columns = ranker.targets.solved_rows(second.distinct)[second.codes]
        usable = (rows >= 0) & (columns >= 0)
        for row, column in zip(rows[usable].tolist(), columns[usable].tolist(), strict=True):
            targets[row].add(column)
    distinct = np.unique(pair_codes(ends[0].codes, ends[1].codes))
    return dict(targets), table.name, len(distinct)


def _outcomes(scores: Array, targets: list[int], is_rival: Array, topn: int) -> Array:
    """Each target's AUC and chance of a hit, with ties broken at random in expectation."""
    rivals = np.sort(scores[is_rival])
    below = np.searchsorted(rivals, scores[targets], "left")
    tied = np.searchsorted(rivals, scores[targets], "right") - below
    above = len(rivals) - below - tied
    hit = np.clip((topn - above) / (tied + 1), 0, 1)
    return np.column_stack([(below + tied / 2) / len(rivals), hit])


def _measures(outcomes: list[Array]) -> dict[str, float]:
    means = np.concatenate(outcomes).mean(axis=0).tolist() if outcomes else []
    return dict(zip(("auc", "hit_rate"), means, strict=False))


def evaluate_likelihood(model: Embedding, pairs: Pairs, threads: int | None = None) -> Score:
    """Compute the mean of log p(context | key) over the pairs whose keys the model has.

    The baseline ignores the key, and predicts each context by its frequency in training.

    Args:
        model: The model to score.
        pairs: Held-out counts.
        threads: As for `fit`.

    Returns:
        A `Score` with `log_likelihood`, in nats a pair, and `perplexity`.
    """
    if pairs.kind == "interactions":
        raise InputError(
            "the rows of these pairs are users, which are no model's keys; score the log itself, "
            "with `exactvec evaluate --interactions` or evaluate_interactions"
        )
    conditional = model.conditional
    rows = model.space.solved_rows(pairs.keys)
    weights = conditional.matched(pairs, np.flatnonzero(rows >= 0))
    used = float(weights.column_sums.sum()) if weights.shape[0] else 0.0
    if not used > 0:
        raise InputError("the model knows the key and the context of none of the held-out pairs")
    factors = conditional.words[rows[rows >= 0]], conditional.contexts.vectors
    value = log_likelihood(weights, *factors, conditional.log_prior, resolve_threads(threads))
    seen, trained = weights.column_sums > 0, conditional.definition.column_sums
    baseline = float(weights.column_sums[seen] @ np.log(trained[seen] / trained.sum()) / used)
    measures = {"log_likelihood": value, "perplexity": float(np.exp(-value))}
    total = float(pairs.weights.row_sums.sum())
    return Score(measures, min(used, total), total, "pairs", {"frequency_log_likelihood": baseline})


def log_likelihood(
    weights: Weights, words: Array, contexts: Array, bias: Array, threads: int
) -> float:
    """The mean of log p(context | key) over the pairs, in nats, with every term of the softmax."""
    words, contexts = np.ascontiguousarray(words), np.ascontiguousarray(contexts, words.dtype)
    rows, columns = weights.row_sums > 0, weights.column_sums > 0
    log_z = blocked_partition(words[rows], contexts, threads, False, bias.astype(words.dtype))[0]
    total = (weights.times(contexts, threads) * words).sum(dtype=np.float64)
    total += (weights.column_sums[columns] * bias[columns]).sum()
    total -= (weights.row_sums[rows] * log_z).sum()
    return float(total / weights.row_sums.sum())
