"""Batch runs at scale, on generated corpora.

counting    ten times the tokens, under --memory: the ratio of times, and the peak memory
vocabulary  training a million words: the peak memory
forecast    --dry-run beside the real run
checkpoint  the share of a run that goes on saving it
"""

import logging
import multiprocessing
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from common import EXACTVEC, bench_parser, describe_machine, forecast_of, measure
from exactvec.cli import exactvec
from exactvec.support.resources import resolve_memory

LINE_TOKENS = 20
BLOCK_LINES = 50_000
# Ranks follow Zipf's law up to the knee and a steeper one past it, with no last word. So the
# vocabulary grows as the tokens to the power 1 / TAIL_POWER, which is Heaps' law.
KNEE = 12_000
TAIL_POWER = 1.75
# A rare word is drawn from its line's topic, so that there is something to learn.
COMMON_WORDS = 200
TOPICS = 64


def draw_lines(random, lines, knee):
    head = np.log(knee)
    mass = random.random((lines, LINE_TOKENS)) * (head + 1 / (TAIL_POWER - 1))
    beyond = np.maximum(1 - (TAIL_POWER - 1) * (mass - head), 1e-7)
    ranks = np.where(mass < head, np.exp(mass), knee * beyond ** (-1 / (TAIL_POWER - 1)))
    ranks = ranks.astype(np.int64)
    topics = random.integers(TOPICS, size=(lines, 1))
    on_topic = (ranks > COMMON_WORDS) & (random.random(ranks.shape) < 0.5)
    return np.where(on_topic, ranks - ranks % TOPICS + topics, ranks)


def write_corpus(path, tokens, knee):
    random, lines = np.random.default_rng(0), int(tokens) // LINE_TOKENS
    with path.open("w") as file:
        for first in range(0, lines, BLOCK_LINES):
            np.savetxt(file, draw_lines(random, min(BLOCK_LINES, lines - first), knee), "w%x")


class Bench:
    def __init__(self, arguments, folder):
        self.arguments, self.folder, self.threads = arguments, folder, arguments.threads

    def counting(self):
        memory, costs = self.arguments.memory, []
        for tokens in self.arguments.tokens, 10 * self.arguments.tokens:
            options = "--memory", memory, "--temp-dir", self.folder
            costs.append(cost := self.measure("count", self.corpus(tokens), *options))
            print(f"  {tokens:,.0f} tokens: {cost.seconds:.1f} s, {cost.peak_gigabytes:.2f} GB")
        peak = costs[1].peak_gigabytes * 1e9 / resolve_memory(memory)
        print(f"  {costs[1].seconds / costs[0].seconds:.1f}× the time; {peak:.2f}× of {memory}")

    def vocabulary(self):
        words = self.arguments.words
        corpus = self.corpus(self.arguments.tokens_a_word * words, knee=words)
        self.compare(corpus, "--min-count", 2, "--max-vocab", words, "--temp-dir", self.folder)

    def forecast(self):
        self.compare(self.arguments.corpus or self.corpus(self.arguments.tokens))

    def checkpoint(self):
        corpus = self.arguments.corpus or self.corpus(self.arguments.tokens)
        command = self.command("train", corpus, "--checkpoint", self.folder / "saved", "--quiet")
        with logged("exactvec.solve.checkpoint") as records:
            began = time.perf_counter()
            exactvec.main(command, standalone_mode=False)
            seconds = time.perf_counter() - began
        saving = sum(record.args[1] for record in records)
        print(
            f"  {len(records)} saves took {saving:.2f} s of {seconds:.1f}: {saving / seconds:.1%}"
        )

    def compare(self, corpus, *options):
        cost = self.measure("train", corpus, *options)
        print(f"  took {cost.seconds:.1f} s, {cost.peak_gigabytes:.2f} GB")
        forecast_of([*EXACTVEC, *self.command("train", corpus, *options)], cost)

    def corpus(self, tokens, knee=KNEE):
        """Written by another process, since this one's peak memory would pass to its children."""
        path = self.folder / f"{tokens:.0f}-{knee}.txt"
        if not path.exists():
            with multiprocessing.get_context("spawn").Pool(1) as pool:
                pool.apply(write_corpus, (path, tokens, knee))
        return path

    def command(self, verb, corpus, *options):
        shared = "-o", self.folder / "out.npz", "--threads", self.threads
        return list(map(str, [verb, "tokens", corpus, *shared, *options]))

    def measure(self, *command):
        return measure([*EXACTVEC, *self.command(*command)], self.threads)


@contextmanager
def logged(name):
    records, logger, handler = [], logging.getLogger(name), logging.Handler()
    handler.emit = records.append
    logger.setLevel(logging.INFO)
    logger.addHandler(handler)
    yield records
    logger.removeHandler(handler)


# checkpoint is last because it trains in this process.
PARTS = ("counting", "vocabulary", "forecast", "checkpoint")


def main():
    parser = bench_parser(__doc__)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--tokens", type=float, default=8e6, help="of the smaller corpus")
    parser.add_argument("--memory", default="1G", help="for counting")
    parser.add_argument("--words", type=int, default=1_000_000, help="for vocabulary")
    parser.add_argument("--tokens-a-word", type=float, default=40, help="for vocabulary")
    parser.add_argument("--corpus", type=Path, help="real tokens, for forecast and checkpoint")
    parser.add_argument("--temp-dir", help="where the corpora go")
    arguments = parser.parse_args()
    print(describe_machine(arguments.threads))
    with tempfile.TemporaryDirectory(dir=arguments.temp_dir) as folder:
        bench = Bench(arguments, Path(folder))
        for part in sorted(set(arguments.parts), key=PARTS.index):
            print(part, flush=True)
            getattr(bench, part)()


if __name__ == "__main__":
    main()
