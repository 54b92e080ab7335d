"""How many evaluations --start needs, after 10% more text, to be as good as a fresh fit.

The old model sees ten lines of every eleven. Fits with different clusters in their far fields
maximise different functions, so all are judged by the full softmax, with the penalty.
"""

from bisect import bisect_left
from pathlib import Path

import numpy as np

import exactvec as ev
from common import bench_parser, describe_machine
from exactvec.model.evaluation.held_out import log_likelihood


def exact_objective(model, pairs, threads):
    """In nats a pair."""
    words, contexts = model.word_vectors, model.context_vectors
    squares = sum(np.square(vectors, dtype=float).sum() for vectors in (words, contexts))
    penalty = model.definition.penalty / 2 * squares / model.report.total_weight
    return log_likelihood(pairs.weights, words, contexts, model.bias, threads) - penalty


def main():
    parser = bench_parser(__doc__)
    parser.add_argument("corpus", type=Path, help="tokens, a sequence on each line")
    parser.add_argument("--dim", type=int, default=100)
    parser.add_argument("--min-count", type=int)
    arguments = parser.parse_args()
    threads = arguments.threads
    print(describe_machine(threads))

    options = {"min_count": arguments.min_count, "threads": threads}
    with arguments.corpus.open(encoding="utf-8") as file:
        lines = (line.split() for number, line in enumerate(file) if number % 11)
        old = ev.fit(ev.token_pairs(lines, **options), arguments.dim, threads=threads)
    pairs = ev.token_pairs(arguments.corpus, **options)
    fresh = ev.fit(pairs, arguments.dim, threads=threads)
    goal, full_cost = exact_objective(fresh, pairs, threads), fresh.report.evaluations
    print(f"{len(old):,} keys, then {len(fresh):,}")
    print(f"fresh: {goal:.4f} nats a pair after {full_cost} evaluations")

    costs = {}

    def reaches(iterations):
        warm = ev.fit(pairs, start=old, max_iter=iterations, tol=0, threads=threads)
        value, costs[iterations] = exact_objective(warm, pairs, threads), warm.report.evaluations
        print(f"warm:  {value:.4f} nats a pair after {costs[iterations]} evaluations", flush=True)
        return value >= goal

    needed = bisect_left(range(fresh.report.iterations + 1), True, key=reaches)
    if needed in costs:
        print(f"--start needs {costs[needed] / full_cost:.0%} of the evaluations")
    else:
        print("--start did not reach the fresh fit")


if __name__ == "__main__":
    main()
