"""A large corpus of source code, scored without labels beside gensim.

    python bench/corpus.py CODE [--parts whole subwords capped growth]

whole    The default run, less the last line in every hundred, and --dry-run beside it. gensim runs
         one epoch of its fifteen, and its time is that epoch's times fifteen, plus its start.
subwords The same with --subwords.
capped   The same under --memory, which must give the same bytes.
growth   A tenth of the lines and all of them, at one --max-vocab.

A twin is the key with one part of its name swapped, such as x_lock for x_unlock.
"""

import filecmp
import sys
import tempfile
from pathlib import Path

import numpy as np

import exactvec as ev
from common import EXACTVEC, bench_parser, describe_machine, forecast_of, measure
from exactvec.model.evaluation import evaluate_likelihood
from text import read_vectors, thinned

OPPOSITES = [("lock", "unlock"), ("enable", "disable"), ("read", "write"), ("start", "stop")]
HELD_OUT_ONE_IN, SCORED_TWINS, SCORED_ROWS, EPOCHS = 100, 500, 4000, 15


def split(corpus, folder):
    paths = folder / "train.txt", folder / "held-out.txt"
    with corpus.open("rb") as lines, paths[0].open("wb") as train, paths[1].open("wb") as held_out:
        for number, line in enumerate(lines, 1):
            (train if number % HELD_OUT_ONE_IN else held_out).write(line)
    return paths


def twin_shares(model, keys):
    """For each pair of opposites, how often a key's twin is among its ten nearest."""
    shares = {}
    for first, second in OPPOSITES:
        named = sorted(key for key in keys if key.endswith(f"_{first}"))
        twins = [(key, twin) for key in named if (twin := key.removesuffix(first) + second) in keys]
        twins = twins[:: 1 + len(twins) // SCORED_TWINS]
        rankings = model.most_similar([[key] for key, _ in twins])
        found = [twin in dict(near) for (_, twin), near in zip(twins, rankings, strict=True)]
        shares[first] = round(float(np.mean(found)), 3)
    return shares


def held_out_likelihood(model, path):
    """On evenly spaced keys, since each meets every context."""
    pairs = ev.token_pairs(
        path, min_count=1, sample=model.provenance["input"]["settings"]["sample"]
    )
    rows = slice(None, None, 1 + pairs.shape[0] // SCORED_ROWS)
    score = evaluate_likelihood(
        model, ev.matrix_pairs(pairs.matrix[rows], pairs.keys[rows], pairs.keys)
    )
    return score["log_likelihood"], score.details["frequency_log_likelihood"]


def train(corpus, output, options, *more):
    command = [
        *EXACTVEC,
        "train",
        "tokens",
        corpus,
        "-o",
        output,
        "--threads",
        options.threads,
        *more,
    ]
    cost = measure(command, options.threads)
    print(
        " ",
        corpus.stem,
        *more,
        f"{cost.seconds:.0f} s, {cost.peak_gigabytes:.2f} GB",
        flush=True,
    )
    return command, cost


def whole(corpus, folder, options):
    command, ours = train(corpus, folder / "whole.npz", options)
    forecast_of(command, ours)
    peers, output = Path(__file__).with_name("text_peers.py"), folder / "gensim.npz"
    start, epoch = (
        measure(
            [sys.executable, peers, "gensim", corpus, output, options.threads, epochs, 1e-4],
            options.threads,
        )
        for epochs in (0, 1)
    )
    seconds = start.seconds + EPOCHS * (epoch.seconds - start.seconds)
    print(
        f"  gensim: {epoch.seconds:.0f} s with one epoch, so {seconds:.0f} s",
        f"{epoch.peak_gigabytes:.2f} GB",
    )
    print(f"  its time over ours: {seconds / ours.seconds:.1f}", flush=True)


def scores(folder, held_out):
    ours, theirs = ev.load(folder / "whole.npz"), read_vectors(folder / "gensim.npz")
    report, keys = ours.report, {key for key in theirs if ours.vectors[ours.space.row(key)].any()}
    print(
        f"far-field error {report.far_field_error:+.3f},",
        f"by row {report.far_field_row_error:.3f}; light pairs {report.light_share:.1%}",
    )
    print(
        "held out, and by frequency alone: {:.3f}, {:.3f} nats a pair".format(
            *held_out_likelihood(ours, held_out)
        )
    )
    print(
        "twins:", twin_shares(ours, keys), "\ngensim's, after one epoch:", twin_shares(theirs, keys)
    )


def main():
    parts = ["whole", "subwords", "capped", "growth"]
    parser = bench_parser(__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts)
    parser.add_argument("--memory", default="3G", help="for capped")
    parser.add_argument("--max-vocab", type=int, default=100_000, help="for growth")
    options = parser.parse_args()

    print(describe_machine(options.threads))
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        corpus, held_out = split(options.corpus, folder)
        if "whole" in options.parts:
            whole(corpus, folder, options)
        if "subwords" in options.parts:
            forecast_of(*train(corpus, folder / "subwords.npz", options, "--subwords"))
        if "capped" in options.parts:
            train(corpus, folder / "capped.npz", options, "--memory", options.memory)
        if {"whole", "capped"} <= set(options.parts):
            print(
                "  the same bytes:", filecmp.cmp(folder / "whole.npz", folder / "capped.npz", False)
            )
        if "growth" in options.parts:
            costs = []
            for part in thinned(corpus, 10, folder / "tenth.txt"), corpus:
                count = [*EXACTVEC, "count", "tokens", part, "--max-vocab", options.max_vocab]
                measure([*count, "-o", folder / "pairs.npz"], options.threads)
                fit = [*EXACTVEC, "train", "pairs", folder / "pairs.npz", "-o", folder / "a.npz"]
                costs.append(cost := measure(fit, options.threads))
                summary = ev.load_pairs(folder / "pairs.npz").summary
                print(
                    f"  {part.stem}: {summary};",
                    f"the fit {cost.seconds:.0f} s, {cost.peak_gigabytes:.2f} GB",
                    flush=True,
                )
        if "whole" in options.parts:  # Last, so that it adds to no peak.
            scores(folder, held_out)
        if "subwords" in options.parts:
            model = ev.load(folder / "subwords.npz")
            keys = {
                key
                for key, is_zero in zip(model.keys, model.space.is_zero, strict=True)
                if not is_zero
            }
            print(f"twins, with subwords at {model.subwords.share}:", twin_shares(model, keys))


if __name__ == "__main__":
    main()
