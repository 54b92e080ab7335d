"""Does `shift` find words whose meaning was changed?

Split a corpus into its odd and even lines, swap ten pairs of unrelated words of middling frequency
in one half, fit both with the defaults, and count the twenty words among the top thirty moves.

    python bench/shift.py CORPUS [--counts 100 1000] [--seed 0] [--keep FOLDER]
"""

import argparse
import random
from collections import Counter
from pathlib import Path

import numpy as np

import exactvec as ev

PAIRS, TOP = 10, 30
UNRELATED_COSINE = 0.3


def choose_swaps(model, lines, least, most, seed):
    counts = Counter(token for line in lines for token in line)
    words = [key for key in model.keys if least <= counts[key] <= most]
    random.Random(seed).shuffle(words)
    pairs = zip(words[::2], words[1::2], strict=False)
    unrelated = [pair for pair in pairs if model.similarity(*pair) < UNRELATED_COSINE][:PAIRS]
    if len(unrelated) < PAIRS:
        raise SystemExit(f"too few words occur {least} to {most} times in half of this corpus")
    return dict(unrelated) | {b: a for a, b in unrelated}


def report(title, keys, swaps):
    ranks = [rank for rank, key in enumerate(keys, 1) if key in swaps]
    found = sum(rank <= TOP for rank in ranks)
    print(f"{title:<24}{found:>2} of {len(swaps)} in the top {TOP}; the last is at {ranks[-1]:,}")


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("corpus", type=Path)
    parser.add_argument(
        "--counts", type=int, nargs=2, default=(100, 1000), help="of a swapped word, in one half"
    )
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--keep", type=Path, help="a folder to save the two models in")
    arguments = parser.parse_args()

    with arguments.corpus.open(encoding="utf-8") as corpus:
        lines = [line.split() for line in corpus]
    odd = ev.fit(ev.token_pairs(lines[::2]))
    swaps = choose_swaps(odd, lines[::2], *arguments.counts, arguments.seed)
    even = ev.fit(ev.token_pairs([swaps.get(word, word) for word in line] for line in lines[1::2]))
    if arguments.keep:
        odd.save(arguments.keep / "odd.npz")
        even.save(arguments.keep / "even.npz")

    result = ev.shift(odd, even)
    plain = ev.shift(*(ev.Embedding(model.keys, model.vectors) for model in (odd, even)))
    print(result.to_text(TOP), "\n\nswapped:", *swaps)
    report("whole models", result.keys, swaps)
    report("plain vector files", plain.keys, swaps)
    report("by distance alone", np.array(result.keys)[np.argsort(-result.distances)], swaps)


if __name__ == "__main__":
    main()
