"""The sums over every row and every context, which never hold all the logits at once."""

from collections.abc import Callable, Iterator
from functools import cache
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn.attention.flex_attention import AuxRequest, flex_attention
from torch.nn.functional import logsigmoid, pad

from exactvec.objective.device.counts import StreamedRows

# The logits in one block of rows.
BLOCK_LOGITS = 1 << 26
# Fused attention takes widths that are powers of two in this range. The bias takes two columns.
LEAST_WIDTH, MOST_WIDTH = 16, 256
# It stands for a bias of −inf. float16 holds it, and its exponential is zero.
LOWEST_BIAS = -30_000.0


class Expectations(NamedTuple):
    """With p_ij the softmax and r the row sums: log Z, then r·p times C, times W, and summed."""

    log_partition: Tensor
    contexts: Tensor
    words: Tensor
    counts: Tensor


def softmax_by_blocks(words: Tensor, contexts: Tensor, bias: Tensor, sums: Tensor) -> Expectations:
    found = Expectations(torch.empty_like(sums), *map(torch.zeros_like, (words, contexts, bias)))
    for rows in _blocks(0, len(words), len(contexts)):
        logits = torch.addmm(bias, words[rows], contexts.T)
        peaks = logits.amax(1, keepdim=True)
        odds = logits.sub_(peaks).exp_()
        totals = odds.sum(1).double()
        found.log_partition[rows] = peaks[:, 0] + totals.log()
        predicted = odds.mul_((sums[rows] / totals).to(odds.dtype)[:, None])
        found.contexts[rows] = predicted @ contexts
        found.words.addmm_(predicted.T, words[rows])
        found.counts.add_(predicted.sum(0))
    return found


def softmax_by_attention(
    words: Tensor, contexts: Tensor, bias: Tensor, sums: Tensor
) -> Expectations:
    """Two passes in float16. In the second, the contexts attend to the rows that predict them."""
    mean_contexts, log_partition = _attend(words, contexts, bias)
    mean_words, log_rates = _attend(contexts, words, sums.log() - log_partition)
    counts = (log_rates + bias).exp()
    weighted = sums.float()[:, None] * mean_contexts, counts[:, None] * mean_words
    return Expectations(log_partition.double(), *weighted, counts)


def negative_sampling(
    words: Tensor, contexts: Tensor, counts: StreamedRows, negatives: Tensor, probabilities: Tensor
) -> tuple[float, Tensor, Tensor]:
    """Σ N_ij log σ(x_ij) + negatives_i probabilities_j log σ(−x_ij), and its two gradients."""
    grad_words, grad_contexts = torch.empty_like(words), torch.zeros_like(contexts)
    value, first = 0.0, 0
    for piece in counts:
        indptr = piece.crow_indices().long()
        for rows in _blocks(first, first + len(indptr) - 1, len(contexts)):
            own = indptr[rows.start - first : rows.stop - first + 1]
            entries = slice(int(own[0]), int(own[-1]))
            at = torch.repeat_interleave(own.diff()), piece.col_indices()[entries].long()
            logits, observed = words[rows] @ contexts.T, piece.values()[entries]
            noise = negatives[rows, None].to(probabilities.dtype) * probabilities
            value += float((noise * logsigmoid(-logits)).sum(dtype=torch.float64))
            value += float((observed * logsigmoid(logits[at])).sum(dtype=torch.float64))
            slopes = noise.mul_(logits.sigmoid()).neg_()
            slopes[at] += observed * (-logits[at]).sigmoid()
            grad_words[rows] = slopes @ contexts
            grad_contexts.addmm_(slopes.T, words[rows])
        first += len(indptr) - 1
    return value, grad_words, grad_contexts


def _attend(queries: Tensor, keys: Tensor, bias: Tensor) -> tuple[Tensor, Tensor]:
    """Under the softmax of q·k + bias: each query's mean key, and the log of its normaliser."""
    dim = keys.shape[1]
    spare = max(LEAST_WIDTH, 1 << (dim + 1).bit_length()) - dim - 2
    # The bias goes in two more columns, its float16 value and the remainder, against ones.
    bias = bias.clamp(min=LOWEST_BIAS)[:, None]
    keys = torch.cat([keys.half(), bias.half(), (bias - bias.half()).half()], 1)
    queries = pad(queries.half(), (0, 2), value=1)
    queries, keys = (pad(x, (0, spare))[None, None] for x in (queries, keys))
    attention = _attention(keys.is_cuda)
    means, extra = attention(queries, keys, keys, scale=1.0, return_aux=AuxRequest(lse=True))
    return means[0, 0, :, :dim].float(), extra.lse[0, 0].float()


@cache
def _attention(fused: bool) -> Callable[..., Any]:
    """`fullgraph` makes a failure to compile an error. PyTorch would go on with all the logits."""
    return torch.compile(flex_attention, fullgraph=True) if fused else flex_attention


def _blocks(first: int, last: int, columns: int) -> Iterator[slice]:
    size = max(BLOCK_LOGITS // columns, 1)
    return (slice(at, min(at + size, last)) for at in range(first, last, size))
