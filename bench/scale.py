"""Batch runs at scale, on generated corpora.

counting    ten times the tokens, under --memory: the ratio of times, and the peak memory
training    the same for a whole run, with the peak disk, and whether it finds the planted topics
vocabulary  training a million words: the peak memory
forecast    --dry-run beside the real run
checkpoint  the share of a run that goes on saving it
"""

import logging
import multiprocessing
import shutil
import tempfile
import threading
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np

import exactvec as ev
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
SCORED_WORDS = 2000
# A word is its rank in base 32. The rarest wrap around, and keep their topic.
WORD_DIGITS = 5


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
    digits = np.frombuffer(b"0123456789abcdefghijklmnopqrstuv", np.uint8)
    with path.open("wb") as file:
        for first in range(0, lines, BLOCK_LINES):
            ranks = draw_lines(random, min(BLOCK_LINES, lines - first), knee).astype(np.uint32)
            text = np.full((*ranks.shape, WORD_DIGITS + 1), ord(" "), np.uint8)
            for place in range(WORD_DIGITS):
                text[..., place] = digits[ranks >> 5 * (WORD_DIGITS - 1 - place) & 31]
            text[:, -1, -1] = ord("\n")
            file.write(text.data)


def topic_shares(path):
    """How often a word's nearest is of its topic: among the commoner half, and among all."""
    model = ev.load(path)
    keys = [key for key in model.keys if int(key, 32) > COMMON_WORDS + TOPICS]
    keys = keys[:: 1 + len(keys) // SCORED_WORDS]
    nearest = model.most_similar([[key] for key in keys], topn=1)
    same = [
        (int(key, 32) - int(near[0][0], 32)) % TOPICS == 0
        for key, near in zip(keys, nearest, strict=True)
    ]
    return len(model), np.mean(same[: len(same) // 2]), np.mean(same)


@contextmanager
def watching_disk(folder):
    """Yields the gigabytes taken since it began, twice a second. Temporary files have no name."""
    before, taken, done = shutil.disk_usage(folder).used, [0], threading.Event()

    def watch():
        while not done.wait(0.5):
            taken.append((shutil.disk_usage(folder).used - before) / 1e9)

    threading.Thread(target=watch, daemon=True).start()
    try:
        yield taken
    finally:
        done.set()


def apart(function, *arguments):
    """In another process, since this one's peak memory would pass to its children."""
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        return pool.apply(function, arguments)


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

    def training(self):
        seconds = []
        for tokens in self.arguments.tokens, 10 * self.arguments.tokens:
            corpus, options = self.corpus(tokens), ("--memory", self.arguments.memory)
            with watching_disk(self.folder) as disk:
                cost = self.measure("train", corpus, *options, "--temp-dir", self.folder)
            seconds.append(cost.seconds)
            print(
                f"  {tokens:,.0f} tokens: {cost.seconds:.0f} s, {cost.peak_gigabytes:.2f} GB,",
                f"{max(disk):.1f} GB of disk; {{:,}} keys; topics {{:.3f}} and {{:.3f}}".format(
                    *apart(topic_shares, self.folder / "out.npz")
                ),
                flush=True,
            )
        print(f"  {seconds[1] / seconds[0]:.1f}× the time")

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
        path = self.folder / f"{tokens:.0f}-{knee}.txt"
        if not path.exists():
            apart(write_corpus, path, tokens, knee)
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
PARTS = ("counting", "training", "vocabulary", "forecast", "checkpoint")


def main():
    parser = bench_parser(__doc__)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--tokens", type=float, default=8e6, help="of the smaller corpus")
    parser.add_argument("--memory", default="1G", help="for counting and training")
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
