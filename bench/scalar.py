"""The paper's case, d = 1: interpolation against blocked NumPy, and its growth with n.

Both compute log Z and both gradients in float64, on one thread. NumPy is timed on a sample of rows
and scaled up to all of them; the same rows give the interpolation's error.

    python bench/scalar.py [--size N] [--crossover | --compare communities|neighbours]
"""

import argparse
import resource
import time
from collections.abc import Callable

import numpy as np
from scipy import sparse

import exactvec as ev
from common import describe_machine
from exactvec import _core
from exactvec.linalg.partition import blocked_partition
from exactvec.support.display import text_table
from exactvec.support.resources import resolve_threads, serial_blas

# The fastest of 2¹³ to 2²⁰, by a little: NumPy's time goes on exp.
BLOCK_COLUMNS = 1 << 17
SAMPLED_ROWS = 32
INPUTS = {
    "normal": lambda random, n: random.standard_normal((2, n)),
    "logits of ±500": lambda random, n: random.uniform(-1, 1, (2, n)) * np.sqrt(500),
    "Cauchy": lambda random, n: random.standard_cauchy((2, n)),
}


def best_seconds(work: Callable[..., object], *arguments: object, repeats: int = 3) -> float:
    seconds = []
    for _ in range(repeats):
        began = time.perf_counter()
        work(*arguments)
        seconds.append(time.perf_counter() - began)
    return min(seconds)


def blocked_numpy(w: np.ndarray, v: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """One exp for each pair, in place, with no temporary arrays."""
    peaks = np.maximum(w * v.min(), w * v.max())
    log_z, grad_w, grad_v = np.empty_like(w), np.empty_like(w), np.zeros_like(v)
    terms = np.empty_like(v)
    blocks = [slice(first, first + BLOCK_COLUMNS) for first in range(0, len(v), BLOCK_COLUMNS)]
    for i, (x, peak) in enumerate(zip(w, peaks, strict=True)):
        total = moment = 0.0
        for block in blocks:
            part = np.multiply(v[block], x, out=terms[block])
            part -= peak
            total += np.exp(part, out=part).sum()
            moment += part @ v[block]
        log_z[i], grad_w[i] = peak + np.log(total), moment / total
        for block in blocks:
            terms[block] *= x / total
            grad_v[block] += terms[block]
    return log_z, grad_w, grad_v


def against_numpy(name: str, n: int) -> list[object]:
    w, v = INPUTS[name](np.random.default_rng(0), n)
    sample = w[:SAMPLED_ROWS]
    ours = best_seconds(_core.interpolated_partition, w, v, 1, True)
    numpy = best_seconds(blocked_numpy, sample, v) * n / len(sample)
    log_z, grad_w, _ = _core.interpolated_partition(w, v, 1, True)
    grad_v = _core.interpolated_partition(sample, v, 1, True)[2]
    found = log_z[: len(sample)], grad_w[: len(sample)], grad_v
    error = max(
        np.abs(part - exact).max() / np.abs(exact).max()
        for part, exact in zip(found, blocked_numpy(sample, v), strict=True)
    )
    larger = INPUTS[name](np.random.default_rng(0), 10 * n)
    growth = best_seconds(_core.interpolated_partition, *larger, 1, True) / ours
    return [name, f"{ours:.3f}", round(numpy), round(numpy / ours), f"{growth:.1f}", f"{error:.0e}"]


def crossover() -> list[list[object]]:
    """The constants by which theory/energy.py chooses, in units of a pair of the tile loop."""
    w, v = INPUTS["normal"](np.random.default_rng(0), 10**6)
    pair = best_seconds(blocked_partition, w[:3000, None], v[:3000, None], 1, True) / 3000**2
    point = best_seconds(_core.interpolated_partition, w, v, 1, True) / (2 * len(w))
    w, v = INPUTS["logits of ±500"](np.random.default_rng(0), 2000)
    nodes = _core.interpolation_nodes(np.abs(w).max() * np.ptp(v))
    node_pair = best_seconds(_core.interpolated_partition, w, v, 1, True) / nodes**2
    return [["a point", f"{point / pair:.1f}"], ["a pair of nodes", f"{node_pair / pair:.1f}"]]


def two_communities(random: np.random.Generator, n: int) -> sparse.csr_array:
    """Ten entries a row, of which 5% cross over: a wide spectral gap."""
    sources = np.repeat(np.arange(n), 5)
    sides = (sources + (random.random(len(sources)) < 0.05)) % 2
    targets = 2 * random.integers(0, n // 2, len(sources)) + sides
    edges = sparse.csr_array((np.ones(len(sources)), (sources, targets)), (n, n))
    return edges + edges.T


def nearest_neighbours(random: np.random.Generator, n: int) -> ev.Pairs:
    """Points in a square: a gap of about 1/n, so every solver runs to its limit."""
    return ev.point_pairs(random.random((n, 2)), neighbors=15)


GRAPHS = {"communities": two_communities, "neighbours": nearest_neighbours}


def time_compare(graph: str, n: int) -> None:
    P = GRAPHS[graph](np.random.default_rng(0), n)
    began = time.perf_counter()
    print(ev.compare(P, progress=True))
    seconds, usage = time.perf_counter() - began, resource.getrusage(resource.RUSAGE_SELF)
    cpu, gigabytes = usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1e6  # Linux counts in kB.
    print(
        f"\n{seconds:.0f} s; with making P, {cpu:.0f} s of CPU and {gigabytes:.2f} GB at the peak"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, default=10**6, help="n; also run at 10n")
    parser.add_argument("--crossover", action="store_true", help=crossover.__doc__)
    parser.add_argument("--compare", choices=GRAPHS, help="time `compare` on this graph instead")
    options = parser.parse_args()
    print(describe_machine(resolve_threads(None) if options.compare else 1))
    if options.compare:
        time_compare(options.compare, options.size)
        return
    with serial_blas():
        if options.crossover:
            print(text_table(crossover(), ["cost of", "pairs"]))
            return
        header = ["input", "seconds", "NumPy, seconds", "speed-up", "cost of 10n", "error"]
        print(text_table([against_numpy(name, options.size) for name in INPUTS], header))


if __name__ == "__main__":
    main()
