"""Our defaults against the peers on every input at once. Judge a change to a default on all of it.

    python bench/suite.py --corpora DICTIONARIES NOVELS --pecanpy pecan/bin/pecanpy [--only cora]

text      Each corpus and every tenth line of it, against tuned gensim, as in bench/text.py.
graphs    Micro-F1 against PecanPy's DeepWalk, as in bench/graphs.py.
features  Cora and Citeseer with their words, as in bench/features.py.
logs      Last.fm and MovieLens. bench/recommend.py has their peers, and the sessions.
planted   Generated inputs whose answer is known (tests/faults.py). Each share should be near 1.

The peers' scores are kept in --cache under a digest of the input, so they run only once. Times are
ours alone and in this process; bench/text.py and bench/graphs.py measure the ratios.
"""

import json
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import exactvec as ev
import features
import graphs
import recommend
import text
from common import PUBLIC_DATA, bench_parser, describe_machine, measure
from exactvec import tuning
from exactvec.model.evaluation.ranking import evaluate_interactions
from exactvec.support.digest import digest_files

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests"))

DIMS = (16, 128)
# The citation graphs are small, and short vectors are what people use on them.
MORE_DIMS = {"cora": (32,), "citeseer": (32,)}
LONG_FIT = {"tol": 1e-3, "max_iter": 60}


@dataclass(frozen=True)
class Case:
    """`score` takes a model to named scores. `peer` makes the peer's model from `path`."""

    name: str
    count: Callable[[], ev.Pairs]
    score: Callable[[ev.Embedding], dict[str, float]]
    dim: int | None = None
    path: Path | None = None
    peer: Callable[[], ev.Embedding] | None = None
    subwords: bool | None = None


def text_cases(folder, options):
    def gensim(corpus):
        command, output = text.command_for(text.TUNED, corpus, folder, options.threads)
        measure(command, options.threads)
        return text.read_vectors(output)

    def score(model):
        return text.scores_of(model, options.data / "word-similarity")

    for whole in options.corpora:
        tenth = text.thinned(whole, 10, folder / f"{whole.stem}-tenth")
        for corpus in tenth, whole:
            count = partial(ev.token_pairs, corpus, threads=options.threads)
            yield Case(corpus.stem, count, score, None, corpus, partial(gensim, corpus), True)


def graph_cases(folder, options):
    def deepwalk(graph, edges, dim):
        if not options.pecanpy:
            raise SystemExit(f"DeepWalk's score on {graph} is not in the cache; give --pecanpy")
        output = folder / "deepwalk.npz"
        measure(graphs.command_for("deepwalk", graph, edges, output, dim, options), options.threads)
        return graphs.read_vectors("deepwalk", output)

    def score(graph, model):
        return {"micro-f1": graphs.scores_of(model, graph, options.data / "graphs")[0]}

    for graph, window in graphs.WINDOWS.items():
        edges = graphs.unpacked(graph, options.data / "graphs", folder)
        for dim in sorted({*DIMS, *MORE_DIMS.get(graph, ())}):
            count, peer = (
                partial(ev.graph_pairs, edges, window),
                partial(deepwalk, graph, edges, dim),
            )
            yield Case(f"{graph}-{dim}", count, partial(score, graph), dim, edges, peer)


def feature_cases(options):
    def score(graph, model):
        return dict(zip(("usual", "random"), graph.scores(graph.vectors(model)), strict=True))

    for name in features.GRAPHS:
        graph = features.Citations(name, options.data / "graphs")
        count = partial(ev.graph_pairs, graph.files[0], features=graph.files[1])
        yield Case(f"{name}-features", count, partial(score, graph), DIMS[-1])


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


def peer_scores(case, options):
    if case.peer is None:
        return {}
    kept = options.cache / f"{case.name}-{digest_files([case.path], options.threads)}.json"
    if not kept.exists():
        options.cache.mkdir(parents=True, exist_ok=True)
        kept.write_text(json.dumps(case.score(case.peer())))
    return json.loads(kept.read_text())


def run(case, options):
    peer, began = peer_scores(case, options), time.perf_counter()
    pairs = case.count()
    for limits in [{}, LONG_FIT][: 1 + options.long]:
        model = ev.fit(pairs, case.dim, subwords=case.subwords, threads=options.threads, **limits)
        seconds, report = time.perf_counter() - began, model.report
        error = report.far_field_error or 0
        true = report.true_objective / report.total_weight
        scores = [
            f"{name} {value:.3f}" + (f" ({value - peer[name]:+.3f})" if peer else "")
            for name, value in case.score(model).items()
        ]
        name = "  the long fit" if limits else case.name
        facts = f"{seconds:>8.1f}{report.iterations:>6}{true:>10.4f}{error:>+8.3f}"
        print(f"{name:<22}{facts}  {', '.join(scores)}", flush=True)
        began = time.perf_counter()


def main():
    parser = bench_parser(__doc__)
    parser.add_argument("--corpora", type=Path, nargs="*", default=[])
    parser.add_argument("--data", type=Path, default=PUBLIC_DATA)
    parser.add_argument("--pecanpy", type=Path, help="its executable")
    parser.add_argument("--cache", type=Path, default=Path.home() / ".cache" / "exactvec-bench")
    parser.add_argument("--only", nargs="+", default=[""], help="cases whose names hold these")
    parser.add_argument("--long", action="store_true", help=f"also fit with {LONG_FIT}")
    parser.add_argument("--set", nargs="+", default=[], metavar="NAME=VALUE", help="in tuning.py")
    options = parser.parse_args()
    for name, value in (change.split("=") for change in options.set):
        setattr(tuning, name, type(getattr(tuning, name))(value))

    print(f"{describe_machine(options.threads)}; in brackets, our lead over the peer")
    print(f"{'case':<22}{'seconds':>8}{'iter.':>6}{'true':>10}{'error':>8}  scores")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        public = text_cases(folder, options), graph_cases(folder, options), feature_cases(options)
        for cases in *public, log_cases(options), planted_cases():
            for case in cases:
                if any(part in case.name for part in options.only):
                    run(case, options)


if __name__ == "__main__":
    main()
