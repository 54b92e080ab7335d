"""Word vectors beside gensim's and fastText's: whole commands, from the corpus to a file.

    python bench/text.py CORPUS [--every 10] [--repeats 3] [--plot text.png]

The programs whose ratios we quote are repeated in turn, and get their median time and scores.
"""

import sys
import tempfile
from collections import defaultdict
from pathlib import Path

import numpy as np

import exactvec as ev
from common import EXACTVEC, PUBLIC_DATA, bench_parser, describe_machine, measure
from exactvec.model.evaluation import evaluate_analogies, evaluate_similarity
from exactvec.support.figures import new_figure, save_figure

SIMILARITY_SETS = ("ws353", "simlex999", "men", "mturk771", "rare-words")
SCORES = (*SIMILARITY_SETS, "mean", "semantic", "syntactic")
OURS, TUNED, COUNTING = (
    "exactvec, default",
    "gensim, 15 epochs, t = 1e-4",
    "exactvec, counting only",
)
FIVE_EPOCHS = "gensim, 5 epochs, t = 1e-4"
REPEATED = (OURS, TUNED, COUNTING)
# Every program gets the same tokens, so subwords are asked for: they are the default for text.
OUR_OPTIONS = {
    OURS: ["--subwords"],
    "exactvec, no subwords": [],
    "exactvec, spectral start": ["--subwords", "--method", "spectral"],
}
# Epochs and the subsampling threshold.
PEER_OPTIONS = {
    TUNED: (15, 1e-4),
    FIVE_EPOCHS: (5, 1e-4),
    "gensim, 1 epoch": (1, 1e-3),
    "gensim, 5 epochs": (5, 1e-3),
    "cbow, gensim's default": (5, 1e-3),
    "fasttext, default": (5, 1e-4),
}
PROGRAMS = (*OUR_OPTIONS, COUNTING, *PEER_OPTIONS)


def command_for(name, corpus, folder, threads):
    """The command and the file that it writes."""
    if name == COUNTING:
        return [*EXACTVEC, "count", "tokens", corpus, "-o", folder / "pairs.npz"], None
    if name in OUR_OPTIONS:
        output = folder / f"{len(list(folder.iterdir()))}.ours.npz"
        return [*EXACTVEC, "train", "tokens", corpus, "-o", output, *OUR_OPTIONS[name]], output
    output, peers = (
        folder / f"{len(list(folder.iterdir()))}.npz",
        Path(__file__).with_name("text_peers.py"),
    )
    return [
        sys.executable,
        peers,
        name.split(",")[0],
        corpus,
        output,
        threads,
        *PEER_OPTIONS[name],
    ], output


def thinned(corpus, every, path):
    with corpus.open("rb") as lines, path.open("wb") as kept:
        kept.writelines(line for at, line in enumerate(lines) if at % every == 0)
    return path


def read_vectors(output):
    if output.name.endswith(".ours.npz"):
        return ev.load(output)
    with np.load(output) as arrays:
        return ev.Embedding(arrays["keys"].tolist(), arrays["vectors"])


def scores_of(model, data, analogy_keys=None):
    """Spearman's ρ on each set, their mean, and the accuracy on each half of the analogies.

    With `analogy_keys`, questions and answers are among so many of the most frequent words.
    """
    from gensim.test.utils import datapath

    scores = {
        name: evaluate_similarity(model, data / f"{name}.tsv")["spearman"]
        for name in SIMILARITY_SETS
    }
    scores["mean"] = float(np.mean(list(scores.values())))
    frequent = ev.Embedding(model.keys[:analogy_keys], model.vectors[:analogy_keys])
    sections = evaluate_analogies(frequent, datapath("questions-words.txt")).details["sections"]
    for half, is_grammar in ("semantic", False), ("syntactic", True):
        parts = [part for name, part in sections.items() if name.startswith("gram") == is_grammar]
        scores[half] = sum(part["correct"] for part in parts) / sum(part["used"] for part in parts)
    return scores


def spelling_facts(output, data):
    """The megabytes of the model; ρ on all the rare words, with unseen ones inferred; and the share
    of the rated words' ten nearest that have their first five letters.
    """
    model, rare = read_vectors(output), data / "rare-words.tsv"
    lines = (line.split("\t") for line in rare.read_text().lower().splitlines())
    words, whole = sorted({word for line in lines for word in line[:2]}), output.with_suffix(".bin")
    known = [word for word in words if word in model and model[word].any()]
    rankings = zip(known, model.most_similar([[word] for word in known]), strict=True)
    alike = np.mean([near[:5] == word[:5] for word, ranking in rankings for near, _ in ranking])
    full = np.nan
    if whole.exists():
        import fasttext

        peer = fasttext.load_model(str(whole))
        full = evaluate_similarity(
            ev.Embedding(words, np.array([peer[word] for word in words])), rare
        )["spearman"]
    elif model.subwords:
        full = evaluate_similarity(model, rare, infer=True)["spearman"]
    return (whole if whole.exists() else output).stat().st_size / 1e6, full, alike


def run_all(corpus, folder, options):
    """Each program's costs and files. Scoring comes later, so that it adds to no peak."""
    runs = defaultdict(list)
    for repeat in range(options.repeats):
        for name in options.programs:
            if repeat == 0 or name in REPEATED:
                command, output = command_for(name, corpus, folder, options.threads)
                runs[name].append((measure(command, options.threads), output))
                cost = runs[name][-1][0]
                busy = f"{cost.cpu_seconds / cost.seconds:.2f} cores busy"
                print(f"{name}: {cost.seconds:.1f} s, {busy}", file=sys.stderr, flush=True)
    return runs


def summarise(runs, data):
    """Median seconds, gigabytes and scores. Our repeats have the same bytes, so one is scored."""
    table = {}
    for name, results in runs.items():
        costs = np.median([(cost.seconds, cost.peak_gigabytes) for cost, _ in results], axis=0)
        scored = results[:1] if name in OUR_OPTIONS else results
        scores = [
            [*scores_of(read_vectors(file), data).values(), *spelling_facts(file, data)]
            for _, file in scored
            if file
        ]
        table[name] = [*costs, *(np.median(scores, axis=0) if scores else [])]
    return table


def draw(table, path):
    figure = new_figure(7, 4)
    axes = figure.subplots()
    for family in dict.fromkeys(name.partition(",")[0] for name in table):
        points = sorted(
            (row[0], row[2 + SCORES.index("mean")], name.partition(", ")[2])
            for name, row in table.items()
            if name.startswith(family) and name != COUNTING
        )
        axes.plot([p[0] for p in points], [p[1] for p in points], "o-", label=family)
        for seconds, score, label in points:
            offset = (0, 7) if label == "default" else (0, -14)
            axes.annotate(
                label, (seconds, score), offset, textcoords="offset points", ha="center", size=8
            )
    axes.set(
        xscale="log", xlabel="seconds, from corpus to file", ylabel="mean of five similarity sets"
    )
    axes.xaxis.set_major_formatter("{x:g}")
    axes.xaxis.set_minor_formatter(lambda x, _: f"{x:g}" if f"{x:e}"[0] in "25" else "")
    axes.margins(0.12)
    axes.legend(loc="lower right")
    save_figure(figure, path)


def main():
    parser = bench_parser(__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--data", type=Path, default=PUBLIC_DATA / "word-similarity")
    parser.add_argument("--every", type=int, default=1, help="keep one line in so many")
    parser.add_argument("--programs", nargs="+", choices=PROGRAMS, default=PROGRAMS, metavar="NAME")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--plot", type=Path)
    options = parser.parse_args()

    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        corpus = thinned(options.corpus, options.every, folder / "corpus")
        table = summarise(run_all(corpus, folder, options), options.data)

    print(describe_machine(options.threads))
    print(
        f"{'':<28}",
        *(f"{title:>10}" for title in ("seconds", "GB", *SCORES, "MB", "all rare", "same start")),
    )
    for name, (seconds, gigabytes, *scores) in table.items():
        print(f"{name:<28} {seconds:>10.1f} {gigabytes:>10.2f}", *(f"{x:>10.3f}" for x in scores))
    if options.plot:
        draw(table, options.plot)


if __name__ == "__main__":
    main()
