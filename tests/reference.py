"""The formulas in plain NumPy, written to be read. Everything is dense and float64."""

import numpy as np
from scipy.special import log_expit, logsumexp, softmax


def partition(w, v):
    """log Z_i, and the gradients of Σ_i log Z_i in w and in v."""
    w, v = w.astype(float), v.astype(float)
    logits = w @ v.T
    shares = softmax(logits, axis=1)
    return logsumexp(logits, axis=1), shares @ v, shares.T @ w


def penalty_term(penalty, words, contexts):
    return penalty / 2 * ((words**2).sum() + (contexts**2).sum())


def softmax_objective(counts, words, contexts, bias, penalty):
    logits = words @ contexts.T + bias
    log_shares = logits - logsumexp(logits, axis=1, keepdims=True)
    return (counts * log_shares)[counts > 0].sum() - penalty_term(penalty, words, contexts)


def sgns_objective(counts, words, contexts, penalty, negative, smoothing):
    logits = words @ contexts.T
    noise = counts.sum(axis=0) ** smoothing
    negatives = negative * np.outer(counts.sum(axis=1), noise / noise.sum())
    value = (counts * log_expit(logits) + negatives * log_expit(-logits)).sum()
    return value - penalty_term(penalty, words, contexts)


def far_log_partition(counts, observed, words, contexts, bias, clusters, inflation=1, block=0):
    """Contexts of cluster −1, observed pairs and the frequent keys' block are exact."""
    if block:
        rows, columns = (np.argsort(-counts.sum(axis), kind="stable")[:block] for axis in (1, 0))
        given, fewer = (counts, observed, words, contexts, bias), clusters.copy()
        fewer[columns] = -1
        log_z = far_log_partition(*given, clusters, inflation)
        log_z[rows] = far_log_partition(*given, fewer, inflation)[rows]
        return log_z
    rare, masses, frequencies = clusters >= 0, np.exp(bias), counts.sum(axis=0)
    z = (np.exp(words @ contexts.T + bias) * (observed | ~rare)).sum(axis=1)

    labels, numbers = np.unique(clusters[rare], return_inverse=True)
    groups = [clusters == k for k in labels]
    means = [np.average(contexts[group], axis=0, weights=masses[group]) for group in groups]
    deltas = contexts[rare] - np.array(means)[numbers]
    spread = deltas.T * masses[rare] @ deltas / masses[rare].sum()
    variances = inflation * np.einsum("ik,kl,il->i", words, spread, words)
    for group, mean in zip(groups, means, strict=True):
        unseen = ~observed[:, group] @ frequencies[group] / frequencies[group].sum()
        z += unseen * masses[group].sum() * np.exp(words @ mean + variances / 2)
    return np.log(z)


def far_objective(counts, observed, words, contexts, bias, clusters, penalty, inflation=1, block=0):
    log_z = far_log_partition(counts, observed, words, contexts, bias, clusters, inflation, block)
    linear = (counts * (words @ contexts.T + bias)).sum()
    return linear - counts.sum(axis=1) @ log_z - penalty_term(penalty, words, contexts)


def shifted_pmi(counts, negative):
    expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / counts.sum()
    return np.log(counts / expected) - np.log(negative)


def slope(function, point, direction, step=2e-4):
    """The derivative along a direction, by central differences of the fourth order."""

    def rise(size):
        return function(point + size * direction) - function(point - size * direction)

    return (8 * rise(step) - rise(2 * step)) / (12 * step)


def relative_error(found, expected):
    return np.abs(found - expected).max() / max(np.abs(expected).max(), 1e-300)
