"""Our defaults against the peers on every input at once. Judge a change to a default on all of it.

    python bench/suite.py --corpora DICTIONARIES NOVELS --pecanpy pecan/bin/pecanpy [--only cora]

text      Each corpus and every tenth line of it, against tuned gensim, as in bench/text.py.
enwiki    64 million tokens of Wikipedia, with no subwords, against five epochs of gensim. Then its
          30,000 most frequent words, by default and with every term. Analogies are among those.
graphs    Micro-F1 against DeepWalk, NetMF and ProNE, as in bench/graphs.py.
features  Cora and Citeseer with their words, as in bench/features.py.
logs      Last.fm and MovieLens. bench/recommend.py has their peers, and the sessions.
planted   Generated inputs whose answer is known (tests/faults.py). Each share should be near 1.

The peers take hours, so their scores are kept in --cache under a digest of the input. Times are
ours alone and in this process; bench/text.py and bench/graphs.py measure the ratios.
"""

import bz2
import json
import shutil
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import exactvec as ev
import features
import graphs
import recommend
import text
from common import PUBLIC_DATA, bench_parser, describe_machine, measure
from exactvec.model.evaluation.ranking import evaluate_interactions
from exactvec.support.digest import digest_files

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests"))

DIMS = (16, 128)
# The citation graphs are small, and short vectors are what people use on them.
OTHER_DIMS = {"cora": (16, 32, 128), "citeseer": (16, 32, 128), "dblp": (128,)}
GRAPH_PEERS = ("deepwalk", "netmf", "prone")
FREQUENT_WORDS = 30_000
LONG_FIT = {"tol": 1e-3, "max_iter": 60}


@dataclass(frozen=True)
class Case:
    """`score` takes a model to named scores. Each of the `peers` makes a model from `path`."""

    name: str
    count: Callable[[], ev.Pairs]
    score: Callable[[ev.Embedding], dict[str, float]]
    settings: dict = field(default_factory=dict)
    path: Path | None = None
    peers: dict[str, Callable[[], ev.Embedding]] = field(default_factory=dict)


def text_peer(name, corpus, folder, options):
    def train():
        command, output = text.command_for(name, corpus, folder, options.threads)
        measure(command, options.threads)
        return text.read_vectors(output)

    return {name: train}


def text_cases(folder, options):
    score = partial(text.scores_of, data=options.data / "word-similarity")
    for whole in options.corpora:
        tenth = text.thinned(whole, 10, folder / f"{whole.stem}-tenth")
        for corpus in tenth, whole:
            count = partial(ev.token_pairs, corpus, threads=options.threads)
            peer = text_peer(text.TUNED, corpus, folder, options)
            yield Case(corpus.stem, count, score, {"subwords": True}, corpus, peer)


def wikipedia_cases(folder, options):
    names = "enwiki", f"enwiki-{FREQUENT_WORDS}", f"enwiki-{FREQUENT_WORDS}-full"
    if not any(is_wanted(name, options) for name in names):
        return
    with (corpus := folder / "enwiki.txt").open("wb") as whole:
        for path in sorted((options.data / "wikipedia").glob("part-*.txt.bz2")):
            with bz2.open(path) as part:
                shutil.copyfileobj(part, whole)
    similarity = options.data / "word-similarity"
    score = partial(text.scores_of, data=similarity, analogy_keys=FREQUENT_WORDS)
    count = partial(ev.token_pairs, corpus, threads=options.threads)
    peer = text_peer(text.FIVE_EPOCHS, corpus, folder, options)
    yield Case(names[0], count, score, {}, corpus, peer)
    for name, full in zip(names[1:], (False, True), strict=True):
        yield Case(name, partial(count, max_vocab=FREQUENT_WORDS), score, {"full": full})


def graph_cases(folder, options):
    def train(method, graph, edges, dim):
        output = folder / "peer.npz"
        measure(graphs.command_for(method, graph, edges, output, dim, options), options.threads)
        return graphs.read_vectors(method, output)

    def score(graph, model):
        return {"micro-f1": graphs.scores_of(model, graph, options.data / "graphs")[0]}

    for graph, window in graphs.WINDOWS.items():
        edges = graphs.unpacked(graph, options.data / "graphs", folder)
        count = partial(ev.graph_pairs, edges, window)
        for dim in OTHER_DIMS.get(graph, DIMS):
            methods = graphs.methods_for(graph, GRAPH_PEERS)
            peers = {method: partial(train, method, graph, edges, dim) for method in methods}
            yield Case(f"{graph}-{dim}", count, partial(score, graph), {"dim": dim}, edges, peers)


def feature_cases(options):
    def score(graph, model):
        return dict(zip(("usual", "random"), graph.scores(graph.vectors(model)), strict=True))

    for name in features.GRAPHS:
        graph = features.Citations(name, options.data / "graphs")
        count = partial(ev.graph_pairs, graph.files[0], features=graph.files[1])
        yield Case(f"{name}-features", count, partial(score, graph), {"dim": DIMS[-1]})


def log_cases(options):
    def score(test, model):
        return {"ndcg": evaluate_interactions(model, test)["ndcg"]}

    for name in recommend.LOGS:
        train, test = (
            options.data / "logs" / f"{name}.{part}.csv.gz" for part in ("train", "test")
        )
        yield Case(name, partial(ev.interaction_pairs, train), partial(score, test))


def planted_cases():
    from faults import PLANTED

    for name, plant in PLANTED.items():
        pairs, share = plant()
        yield Case(name, lambda pairs=pairs: pairs, lambda model, s=share: {"share": s(model)})


def is_wanted(name, options):
    return any(part in name for part in options.only) and name not in options.skip


def peer_scores(case, options):
    """Those of each peer that is in the cache or may be run."""
    if not case.peers:
        return {}
    cache = json.loads(options.cache.read_text()) if options.cache.exists() else {}
    known = cache.setdefault(f"{case.name} {digest_files([case.path], options.threads)[:16]}", {})
    for name, train in case.peers.items():
        if name not in known and not options.cached_only:
            known[name] = {title: round(x, 4) for title, x in case.score(train()).items()}
            options.cache.write_text(json.dumps(cache, indent=1) + "\n")
    return known


def run(case, options):
    peers, began = peer_scores(case, options), time.perf_counter()
    pairs = case.count()
    for limits in [{}, LONG_FIT][: 1 + options.long]:
        model = ev.fit(pairs, threads=options.threads, **case.settings, **limits)
        seconds, report = time.perf_counter() - began, model.report
        error = report.far_field_error or 0
        true = report.true_objective / report.total_weight
        scores = [
            f"{name} {value:.3f}"
            + (f" ({value - max(peer[name] for peer in peers.values()):+.3f})" if peers else "")
            for name, value in case.score(model).items()
        ]
        name = "  the long fit" if limits else case.name
        facts = f"{seconds:>8.1f}{report.iterations:>6}{true:>10.4f}{error:>+8.3f}"
        print(f"{name:<22}{facts}  {', '.join(scores)}", flush=True)
        began = time.perf_counter()
    for peer, scores in peers.items():
        print(f"  {peer:<54}{', '.join(f'{name} {x:.3f}' for name, x in scores.items())}")


def main():
    parser = bench_parser(__doc__)
    parser.add_argument("--corpora", type=Path, nargs="*", default=[])
    parser.add_argument("--data", type=Path, default=PUBLIC_DATA)
    parser.add_argument("--pecanpy", type=Path, help="its executable")
    parser.add_argument("--cache", type=Path, default=Path(__file__).with_name("peers.json"))
    parser.add_argument("--cached-only", action="store_true", help="run no peer")
    parser.add_argument("--only", nargs="+", default=[""], help="cases whose names hold these")
    parser.add_argument("--skip", nargs="+", default=[], help="cases with just these names")
    parser.add_argument("--long", action="store_true", help=f"also fit with {LONG_FIT}")
    parser.add_argument("--set", nargs="+", default=[], metavar="NAME=VALUE", help="in a tuning.py")
    options = parser.parse_args()
    from constants import home_of

    for name, value in (change.split("=") for change in options.set):
        setattr(home_of(name), name, type(getattr(home_of(name), name))(value))

    print(f"{describe_machine(options.threads)}; in brackets, our lead over the best peer")
    print(f"{'case':<22}{'seconds':>8}{'iter.':>6}{'true':>10}{'error':>8}  scores")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        public = (cases(folder, options) for cases in (text_cases, wikipedia_cases, graph_cases))
        for cases in *public, feature_cases(options), log_cases(options), planted_cases():
            for case in cases:
                if is_wanted(case.name, options):
                    run(case, options)


if __name__ == "__main__":
    main()
