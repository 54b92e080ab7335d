"""The tile loop beside NumPy and PyTorch: log Σ_j exp(w_i·v_j) and both gradients of its sum.

    python bench/kernel.py [--dims 100 128] [--repeats 3]

Set EXACTVEC_ISA=avx2 to force that kernel. The peak is a loop of multiply-adds in registers, run on
the same threads between the repeats; an evaluation counts as 6·n²·d flops.
"""

import statistics
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
from scipy import sparse
from threadpoolctl import threadpool_limits

import exactvec as ev
from common import bench_parser, describe_machine, measure
from exactvec import _core

CASES = [
    (100, "float32"),
    (128, "float32"),
    (300, "float32"),
    (16, "float32"),
    (2, "float32"),
    (100, "float64"),
]
# Each peer gets the block size that serves it best on a sample of rows.
BLOCKS = (64, 256, 1024)
SAMPLE_ROWS = 2048
MEMORY_SIZE = 100_000
PAUSE = 0.2  # Lets the last program's idle threads stop spinning.


def with_numpy(w, v, block):
    log_z, of_w, of_v = np.empty(len(w), w.dtype), np.empty_like(w), np.zeros_like(v)
    room = np.empty((block, len(v)), w.dtype)
    for first in range(0, len(w), block):
        rows = slice(first, first + block)
        x = np.matmul(w[rows], v.T, out=room[: len(w[rows])])
        peaks = x.max(axis=1, keepdims=True)
        x -= peaks
        sums = np.exp(x, out=x).sum(axis=1, keepdims=True)
        log_z[rows] = (peaks + np.log(sums))[:, 0]
        of_w[rows] = x @ v / sums
        of_v += x.T @ (w[rows] / sums)
    return log_z, of_w, of_v


def with_torch(w, v, block):
    import torch

    w, v = torch.from_numpy(w), torch.from_numpy(v)
    log_z, of_w, of_v = w.new_empty(len(w)), torch.empty_like(w), torch.zeros_like(v)
    room = w.new_empty(block, len(v))
    for first in range(0, len(w), block):
        rows = slice(first, first + block)
        x = torch.mm(w[rows], v.T, out=room[: len(w[rows])])
        peaks = x.amax(1, keepdim=True)
        sums = x.sub_(peaks).exp_().sum(1, keepdim=True)
        log_z[rows] = (peaks + sums.log())[:, 0]
        of_w[rows] = x @ v / sums
        of_v.addmm_(x.T, w[rows] / sums)
    return log_z.numpy(), of_w.numpy(), of_v.numpy()


def with_attention(w, v):
    """Two fused forward passes, which is less work than a forward and a backward one.

    The second swaps the roles, with −log Z as a mask; its own log-sum undoes its normalising.
    """
    import torch

    attend = partial(torch.ops.aten._scaled_dot_product_flash_attention_for_cpu, scale=1.0)
    w, v = torch.from_numpy(w)[None, None], torch.from_numpy(v)[None, None]
    of_w, log_z = attend(w, v, v)
    mean, log_mass = attend(v, w, w, attn_mask=-log_z[:, :, None, :].contiguous())
    return log_z[0, 0].numpy(), of_w[0, 0].numpy(), (mean * log_mass.exp()[..., None])[0, 0].numpy()


def timed(function):
    time.sleep(PAUSE)
    began = time.perf_counter()
    result = function()
    return time.perf_counter() - began, result


def peak_flops(threads):
    with ThreadPoolExecutor(threads) as pool:
        seconds, flops = timed(lambda: sum(pool.map(_core.peak_loop, [100_000_000] * threads)))
    return flops / seconds


def problem(size, dim, dtype):
    w, v = np.random.default_rng(0).normal(0, dim**-0.25, (2, size, dim)).astype(dtype)
    return ev.matrix_pairs(sparse.eye_array(size)), w, v


def compare(dim, dtype, options):
    identity, w, v = problem(options.size, dim, dtype)
    programs = {"ours": partial(ev.energy_and_gradient, identity, w, v, threads=options.threads)}
    for name, peer in {"NumPy": with_numpy, "PyTorch": with_torch}.items():
        block = min(BLOCKS, key=lambda block: timed(partial(peer, w[:SAMPLE_ROWS], v, block))[0])
        programs[name] = partial(peer, w, v, block)
    programs["attention"] = partial(with_attention, w, v)

    times, results, peaks = {name: [] for name in programs}, {}, []
    for _ in range(options.repeats):
        peaks.append(peak_flops(options.threads) * 4 / w.itemsize)
        for name, program in programs.items():
            seconds, results[name] = timed(program)
            times[name].append(seconds)
    ours = results.pop("ours")
    for _, of_w, of_v in results.values():
        np.testing.assert_allclose(
            [v - of_w, w - of_v], [ours.grad_w, ours.grad_v], rtol=1e-3, atol=1e-3
        )

    seconds, *peers = map(statistics.median, times.values())
    flops, peak = 6 * options.size**2 * dim / seconds, statistics.median(peaks)
    ratios = "".join(f"{peer / seconds:>10.2f}×" for peer in peers)
    print(
        f"{dim:>4} {dtype:<8}{seconds:>8.2f}{flops / 1e9:>9.0f}{flops / peak:>9.0%}{ratios}",
        flush=True,
    )


def report_scaling(options):
    identity, w, v = problem(options.size, 100, "float32")
    gains = []
    for _ in range(options.repeats):
        one, many = (
            timed(partial(ev.energy_and_gradient, identity, w, v, threads=n))[0]
            for n in (1, options.threads)
        )
        gains.append((one / many, peak_flops(options.threads) / peak_flops(1)))
    ours, loop = np.median(gains, axis=0)
    print(f"{options.threads} threads against 1: ours {ours:.2f}×, the peak loop {loop:.2f}×")


def main():
    parser = bench_parser(__doc__)
    parser.add_argument("--size", type=int, default=16_384)
    parser.add_argument("--dims", type=int, nargs="+", help="only these, in float32")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--once", action="store_true", help="evaluate once, and nothing else")
    options = parser.parse_args()
    if options.once:
        ev.energy_and_gradient(*problem(options.size, 100, "float32"), threads=options.threads)
        return

    print(f"{describe_machine(options.threads)}; n = {options.size:,}")
    if not options.dims:
        cost = measure([sys.executable, __file__, "--once", "--size", MEMORY_SIZE], options.threads)
        print(f"n = {MEMORY_SIZE:,}, d = 100: {cost.seconds:.0f} s, {cost.peak_gigabytes:.2f} GB")
    report_scaling(options)

    import torch

    torch.set_num_threads(options.threads)
    print("   d type     seconds  GFLOP/s  of peak      NumPy    PyTorch  attention")
    with threadpool_limits(options.threads):
        for dim, dtype in [(dim, "float32") for dim in options.dims or []] or CASES:
            compare(dim, dtype, options)


if __name__ == "__main__":
    main()
