"""Recommendations beside implicit's ALS and EASE. We get no options.

    python bench/recommend.py [--parts users sessions cold queries scale]

users     NDCG@10 on Last.fm and MovieLens. Each peer is tuned on an eighth of the training rows,
          and fitted again on them all. Times are in this process, from the table to the model.
sessions  Diginetica: the whole command, and all of the test prefixes.
cold      A tenth of the films are taken out of the log, and keep only their titles and genres. Each
          user's are ranked among those films.
queries   Everyone's top ten beside implicit's batch call, and single queries.
scale     Generated logs of a tenth of --rows and of all: the whole command. Then its queries.
"""

import itertools
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse
from threadpoolctl import threadpool_limits

import exactvec as ev
from common import EXACTVEC, PUBLIC_DATA, bench_parser, describe_machine, forecast_of, measure
from exactvec.model.evaluation import evaluate_interactions, evaluate_sessions

LOGS, TOP, TUNING_FRACTION = ("lastfm", "movies"), 10, 1 / 8
ALS_GRID = list(itertools.product((32, 64, 128, 256), (10, 30, 60, 100, 200), (1, 4, 10, 25)))
EASE_GRID = [(penalty,) for penalty in (10, 25, 50, 100, 200, 400, 800)]
TOPICS, TOPICS_A_USER, STRAY_FRACTION = 200, 2, 0.2


def read_log(name, part, options):
    return pd.read_csv(options.data / f"{name}.{part}.csv.gz", dtype={0: str, 1: str})


def as_matrix(rows, users, items):
    at = users.get_indexer(rows.iloc[:, 0]), items.get_indexer(rows.iloc[:, 1])
    known = (at[0] >= 0) & (at[1] >= 0)
    ones = np.ones(known.sum(), np.float32)
    return sparse.csr_matrix((ones, (at[0][known], at[1][known])), (len(users), len(items)))


def ndcg(scores, seen, held, sizes=None):
    """`sizes` is how many held-out items each user has, with those that no model knows."""
    sizes = np.diff(held.indptr) if sizes is None else sizes
    scores = np.where(seen.toarray() > 0, -np.inf, scores)
    best = np.argpartition(-scores, TOP, axis=1)[:, :TOP]
    best = np.take_along_axis(best, np.argsort(-np.take_along_axis(scores, best, 1), 1), 1)
    discounts = 1 / np.log2(np.arange(2, TOP + 2))
    gains = np.take_along_axis(held.toarray(), best, 1) @ discounts
    return np.mean((gains / discounts.cumsum()[np.minimum(sizes, TOP) - 1])[sizes > 0])


def fitted_als(threads, seen, factors, penalty, alpha, iterations=15):
    from implicit.als import AlternatingLeastSquares

    with threadpool_limits(1, "blas"):  # As implicit asks.
        model = AlternatingLeastSquares(
            factors, penalty, alpha, iterations=iterations, num_threads=threads, random_state=0
        )
        model.fit(seen, show_progress=False)
    return model


def als_scores(threads, seen, *setting):
    model = fitted_als(threads, seen, *setting)
    return model.user_factors @ model.item_factors.T


def ease_scores(seen, penalty):
    inverse = np.linalg.inv((seen.T @ seen).toarray() + penalty * np.eye(seen.shape[1], dtype="f"))
    weights = inverse / -np.diag(inverse)
    np.fill_diagonal(weights, 0)
    return seen @ weights


def users(folder, options):
    for name in LOGS:
        train, test = (read_log(name, part, options) for part in ("train", "test"))
        names = [pd.Index(train.iloc[:, column].unique()) for column in (0, 1)]
        seen, held = (as_matrix(rows, *names) for rows in (train, test))
        sizes = test.iloc[:, 0].value_counts().reindex(names[0], fill_value=0).to_numpy()
        is_tuning = np.random.default_rng(1).random(len(train)) < TUNING_FRACTION
        kept, tuning = (as_matrix(train[rows], *names) for rows in (~is_tuning, is_tuning))

        # The peers get the user and the item alone, so only the first of these is a comparison.
        for columns in train.columns[:2], train.columns:
            began = time.perf_counter()
            model = ev.fit(ev.interaction_pairs(train[columns]), threads=options.threads)
            seconds, score = time.perf_counter() - began, evaluate_interactions(model, test)
            print(
                f"{name}, with {', '.join(columns)}: exactvec {score['ndcg']:.4f}",
                f"in {seconds:.1f} s; popularity {score.details['popularity_ndcg']:.4f}",
            )
        peers = {
            "ALS": (partial(als_scores, options.threads), ALS_GRID),
            "EASE": (ease_scores, EASE_GRID),
        }
        for peer, (scores, grid) in peers.items():
            began = time.perf_counter()
            best = grid[np.argmax([ndcg(scores(kept, *setting), kept, tuning) for setting in grid])]
            final, seconds = scores(seen, *best), time.perf_counter() - began
            print(
                f"  {peer} {best}: {ndcg(final, seen, held, sizes):.4f} in {seconds:.1f} s",
                flush=True,
            )


def trained(kind, log, folder, options):
    command = [
        *EXACTVEC,
        "train",
        kind,
        log,
        "-o",
        folder / "model.npz",
        "--threads",
        options.threads,
    ]
    cost = measure(command, options.threads)
    print(f"{log.name}: {cost.seconds:.1f} s, {cost.peak_gigabytes:.2f} GB", flush=True)
    forecast_of(command, cost)
    return cost


def sessions(folder, options):
    trained("sessions", options.data / "diginetica.train.csv.gz", folder, options)
    score = evaluate_sessions(
        ev.load(folder / "model.npz"), options.data / "diginetica.test.tsv.gz", 20
    )
    print(
        f"  {score.used:,} prefixes: Recall@20 {score['recall']:.4f}, MRR@20 {score['mrr']:.4f};",
        f"popularity {score.details['popularity_recall']:.4f}",
    )


def cold(folder, options):
    from sklearn.feature_extraction.text import TfidfVectorizer

    films = pd.read_csv(options.data / "movies.names.csv", dtype=str)
    train, test = (read_log("movies", part, options) for part in ("train", "test"))
    new = pd.Index(films["movieId"].sample(frac=0.1, random_state=0))
    everything, log = pd.concat([train, test]), train[~train["movieId"].isin(new)]
    people = pd.Index(log["userId"].unique())
    held, none = as_matrix(everything, people, new), sparse.csr_matrix((len(people), len(new)))

    model = ev.fit(ev.interaction_pairs(log, features=films), threads=options.threads)
    ours = [
        [scores[film] for film in new]
        for scores in map(dict, model.recommend(people, len(new), allowed=new))
    ]
    words = TfidfVectorizer().fit_transform(films["title"] + " " + films["genres"])
    catalogue = pd.Index(films["movieId"])
    content = (
        as_matrix(log, people, catalogue) @ words @ words[catalogue.get_indexer(new)].T
    ).toarray()
    chance = np.mean(
        [ndcg(np.random.default_rng(seed).random(held.shape), none, held) for seed in range(20)]
    )
    print(
        f"{len(new)} new films: exactvec {ndcg(np.array(ours), none, held):.4f},",
        f"TF-IDF cosine {ndcg(content, none, held):.4f}, chance {chance:.4f}",
    )


def median_seconds(work, repeats):
    seconds = []
    for _ in range(repeats + 1):
        began = time.perf_counter()
        work()
        seconds.append(time.perf_counter() - began)
    return np.median(seconds[1:])


def time_queries(model, options, most_users, repeats):
    """The peer has vectors of our length. How well they were fitted does not change its time."""
    lists = model.recommender.users
    names, threads = lists.users[:most_users], options.threads
    seen = sparse.csr_matrix(lists.take(np.arange(len(names))).by_list().matrix, dtype="f")
    peer = fitted_als(threads, seen, model.dim, 10, 1, iterations=1)
    ours = median_seconds(lambda: model.recommend(names, threads=threads), repeats)
    times = []
    for blas in {1, threads}:
        with threadpool_limits(blas, "blas"):
            times.append(
                median_seconds(lambda: peer.recommend(np.arange(len(names)), seen), repeats)
            )
    print(
        f"  {len(names):,} users, {len(model):,} items: {ours:.3f} s;",
        f"implicit takes {min(times) / ours:.2f} times that",
    )
    for what in {"users": names[0]}, {"items": model.keys[:20]}:
        seconds = median_seconds(partial(model.recommend, threads=threads, **what), 200)
        print(f"  one query by {next(iter(what))}: {1000 * seconds:.2f} ms", flush=True)


def queries(folder, options):
    for name in LOGS:
        print(name)
        model = ev.fit(
            ev.interaction_pairs(options.data / f"{name}.train.csv.gz"), threads=options.threads
        )
        time_queries(model, options, None, 9)


def write_generated(path, rows):
    """Twenty rows a user and 200 an item, both skewed. A user draws most items from two topics."""
    random, people, items = np.random.default_rng(0), rows // 20, rows // 200
    activity = random.lognormal(0, 0.8, people)
    tastes = random.integers(TOPICS, size=(people, TOPICS_A_USER))
    with path.open("w") as file:
        file.write("user,item\n")
        for size in [rows // 20] * 20:
            who = random.choice(people, size, p=activity / activity.sum())
            topics = tastes[who, random.integers(TOPICS_A_USER, size=size)]
            topics = np.where(
                random.random(size) < STRAY_FRACTION, random.integers(TOPICS, size=size), topics
            )
            ranks = (items // TOPICS * random.random(size) ** 2.5).astype(int)
            pd.DataFrame({"user": who, "item": ranks * TOPICS + topics}).to_csv(
                file, header=False, index=False
            )


def scale(folder, options):
    seconds = []
    for rows in options.rows // 10, options.rows:
        write_generated(log := folder / f"{rows}.csv", rows)
        seconds.append(trained("interactions", log, folder, options).seconds)
    model = ev.load(folder / "model.npz")
    print(
        f"  ten times the rows: {seconds[1] / seconds[0]:.1f} times the time; {model.report.tuning}"
    )
    time_queries(model, options, 20_000, 1)


def main():
    # Those that measure a command's peak come first, while this process is small.
    parts = {part.__name__: part for part in (sessions, scale, users, cold, queries)}
    parser = bench_parser(__doc__)
    parser.add_argument("--data", type=Path, default=PUBLIC_DATA / "logs")
    parser.add_argument("--parts", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--rows", type=int, default=20_000_000)
    options = parser.parse_args()
    print(describe_machine(options.threads))
    with tempfile.TemporaryDirectory() as folder, threadpool_limits(options.threads):
        for name in filter(options.parts.__contains__, parts):
            parts[name](Path(folder), options)


if __name__ == "__main__":
    main()
