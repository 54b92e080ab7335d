"""Each thing that a finished model does, beside the fastest peer, from Python and as a command.

    python bench/operations.py SMALL.txt LARGE.txt [--only load similar] [--work FOLDER]

The corpora are lower-case tokens. The logs are generated. Every timing has a process of its own.
In Python it is the best of a few calls, after the imports and a first call. A command is timed
whole, and its peer is a script that does the same with the fewest imports.
"""

import json
import subprocess
import sys
import tempfile
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from common import EXACTVEC, PUBLIC_DATA, bench_parser, describe_machine, measure, with_threads
from recommend import write_generated

LOG_ROWS = {"small": 100_000, "large": 3_000_000}
DOCUMENTS, NEW_LINES, SHORT_LINES = 20_000, 500, 3000

# The peers' models are barely trained, which changes no timing here.
PREPARE = """
import exactvec as ev, fasttext, numpy as np, pandas as pd, shutil
from gensim.models import Word2Vec
from gensim.test.utils import datapath
from implicit.als import AlternatingLeastSquares
from scipy import sparse
pairs = ev.token_pairs("corpus.txt")
model = ev.fit(pairs)
for name in "model.npz", "vectors.txt", "vectors.bin":
    model.save(name)
ev.fit(pairs, subwords=True).save("subwords.npz")
peer = Word2Vec(corpus_file="corpus.txt", epochs=1, workers=THREADS)
peer.save("gensim.model"), peer.wv.save("gensim.kv")
fasttext.train_unsupervised("corpus.txt", "cbow", epoch=0, verbose=0).save_model("fasttext.bin")
keys = np.random.default_rng(0).choice(model.keys, 1000).tolist()
open("keys.txt", "w").write("\\n".join(keys))
shutil.copy(datapath("questions-words.txt"), "analogies.txt")
log = pd.read_csv("log.csv", dtype=str)[["user", "item"]]
log[log.index % 10 > 0].to_csv("train.csv", index=False)
log[log.index % 10 == 0].to_csv("test.csv", index=False)
ev.fit(ev.interaction_pairs("train.csv")).save("log.npz")
(users, names), (items, _) = pd.factorize(log.user), pd.factorize(log.item)
for name, taken in ("train", log.index % 10 > 0), ("test", log.index % 10 == 0):
    ones, shape = np.ones(taken.sum(), "f"), (users.max() + 1, items.max() + 1)
    sparse.save_npz(name, sparse.csr_matrix((ones, (users[taken], items[taken])), shape), False)
als = AlternatingLeastSquares(100, iterations=2)
als.fit(sparse.load_npz("train.npz"), show_progress=False)
als.save("als.npz")
"""
TIMER = """
import json, sys, time
scope = {"THREADS": int(sys.argv[3])}
exec(sys.argv[1], scope)
statement, seconds = compile(sys.argv[2], "timed", "exec"), []
while len(seconds) < 2 or (len(seconds) < 6 and sum(seconds) < 2):
    began = time.perf_counter()
    exec(statement, scope)
    seconds.append(time.perf_counter() - began)
    if seconds[0] > 10:
        break
print(json.dumps(min(seconds)))
"""
KEYS = "keys = open('keys.txt').read().split(); unseen = [key + 'qish' for key in keys]; "
LINES = "lines = open('documents.txt').read().splitlines(); "
EV = "import exactvec as ev; "
MODEL, SUBWORDS, LOG = (f"{EV}m = ev.load('{name}.npz'); " for name in ("model", "subwords", "log"))
USERS = LOG + "users = m.side('users').keys; "
GENSIM = "from gensim.models import KeyedVectors, Word2Vec; "
KV = GENSIM + "m = KeyedVectors.load('gensim.kv'); "
FASTTEXT = "import fasttext, numpy as np; m = fasttext.load_model('fasttext.bin'); "
FAISS = """
import faiss
unit = m.get_normed_vectors(); index = faiss.IndexFlatIP(100); index.add(unit)
def nearest(keys):
    scores, rows = index.search(unit[[m.key_to_index[key] for key in keys]], 11)
    found = zip(rows.tolist(), scores.tolist())
    return [[(m.index_to_key[row], score) for row, score in zip(*x)] for x in found]
"""
ALS = """
import numpy as np, warnings
warnings.simplefilter("ignore")
from implicit.cpu.als import AlternatingLeastSquares
from implicit.evaluation import ranking_metrics_at_k
from scipy.sparse import load_npz
m, seen, test = AlternatingLeastSquares.load('als.npz'), load_npz('train.npz'), load_npz('test.npz')
"""
SCORES = "from exactvec.model.evaluation import *; "
# gensim has no fold-in, so it trains on the new lines with its old word vectors locked.
CONTINUE = """
m = Word2Vec.load('gensim.model'); m.workers, m.sg = THREADS, 1
lines = [line.split() for line in open('new.txt')]
def continued():
    known = len(m.wv); m.build_vocab(lines, update=True, min_count=1)
    m.wv.vectors_lockf = (np.arange(len(m.wv)) >= known).astype('f')
    m.train(lines, total_examples=len(lines), epochs=5)
"""


class Operation(NamedTuple):
    """Ours and each peer's are a set-up and a statement. A command's peers run both."""

    name: str
    ours: tuple[str, str]
    peers: dict[str, tuple[str, str]]
    command: str = ""


def implicit(statement):
    """It advises one BLAS thread, which is not always the faster."""
    serial = "import threadpoolctl; threadpoolctl.threadpool_limits(1, 'blas')"
    return {"implicit": (ALS, statement), "implicit, serial BLAS": (ALS + serial, statement)}


# fmt: off
OPERATIONS = [
    Operation("load a model", (EV, "ev.load('model.npz')"),
              {"gensim": (GENSIM, "Word2Vec.load('gensim.model')")}, "info model.npz"),
    Operation("load text vectors", (EV, "ev.load('vectors.txt')"),
              {"gensim": (GENSIM, "KeyedVectors.load_word2vec_format('vectors.txt')")},
              "info vectors.txt"),
    Operation("load binary vectors", (EV, "ev.load('vectors.bin')"),
              {"gensim": (GENSIM, "KeyedVectors.load_word2vec_format('vectors.bin', binary=True)")},
              "info vectors.bin"),
    Operation("save a model", (MODEL, "m.save('out.npz')"),
              {"gensim": (GENSIM + "m = Word2Vec.load('gensim.model')", "m.save('out.model')")},
              "convert model.npz out.npz"),
    Operation("save text vectors", (MODEL, "m.save('out.txt')"),
              {"gensim": (KV, "m.save_word2vec_format('peer.txt')")}, "convert model.npz out.txt"),
    Operation("save binary vectors", (MODEL, "m.save('out.bin')"),
              {"gensim": (KV, "m.save_word2vec_format('peer.bin', binary=True)")},
              "convert model.npz out.bin"),
    Operation("similar, 100 singly", (KEYS + MODEL, "[m.most_similar(k) for k in keys[:100]]"),
              {"gensim": (KEYS + KV, "[m.most_similar(k) for k in keys[:100]]"),
               "faiss": (KEYS + KV + FAISS, "[nearest([k]) for k in keys[:100]]")}),
    Operation("similar, 1,000 at once", (KEYS + MODEL, "m.most_similar([[k] for k in keys])"),
              {"faiss": (KEYS + KV + FAISS, "nearest(keys)")}, "similar model.npz -- KEYS"),
    Operation("infer, 100 singly", (KEYS + SUBWORDS, "[m.infer(k) for k in unseen[:100]]"),
              {"fastText": (KEYS + FASTTEXT, "[m[k] for k in unseen[:100]]")}),
    Operation("infer, 1,000 at once", (KEYS + SUBWORDS, "m.infer(unseen)"),
              {"fastText": (KEYS + FASTTEXT, "np.array([m[k] for k in unseen])")}),
    Operation("embed documents", (LINES + SUBWORDS, "m.embed_documents(lines)"),
              {"fastText": (LINES + FASTTEXT, "np.array([*map(m.get_sentence_vector, lines)])")},
              "embed subwords.npz documents.txt -o out.npy"),
    Operation("recommend, 100 singly", (USERS, "[m.recommend(u) for u in users[:100]]"),
              implicit("[m.recommend(u, seen[u]) for u in range(100)]")),
    Operation("recommend for everyone", (USERS, "m.recommend(users)"),
              implicit("m.recommend(np.arange(seen.shape[0]), seen)"),
              "recommend log.npz --all -o out.csv"),
    Operation("evaluate similarity", (MODEL + SCORES, "evaluate_similarity(m, 'rated.tsv')"),
              {"gensim": (KV, "m.evaluate_word_pairs('rated.tsv')")},
              "evaluate model.npz --similarity rated.tsv"),
    Operation("evaluate analogies", (MODEL + SCORES, "evaluate_analogies(m, 'analogies.txt')"),
              {"gensim": (KV, "m.evaluate_word_analogies('analogies.txt')")},
              "evaluate model.npz --analogies analogies.txt"),
    Operation("evaluate a log", (LOG + SCORES, "evaluate_interactions(m, 'test.csv')"),
              implicit("ranking_metrics_at_k(m, seen, test, 10, False, THREADS)"),
              "evaluate log.npz --interactions test.csv"),
    Operation("embed new words",
              (MODEL, "p = ev.token_pairs('new.txt', like=m); "
                      "m.embed(p, [k for k in p.keys if k not in m])"),
              {"gensim": ("import numpy as np; " + GENSIM + CONTINUE, "continued()")}),
    Operation("train on a short text", (EV, "ev.fit(ev.token_pairs('short.txt'))"),
              {"skip-gram": (GENSIM, "Word2Vec(corpus_file='short.txt', sg=1, workers=THREADS)")},
              "train tokens short.txt -o out.npz"),
    Operation("the same, beside CBOW", (EV, "ev.fit(ev.token_pairs('short.txt'))"),
              {"gensim's default": (GENSIM, "Word2Vec(corpus_file='short.txt', workers=THREADS)")},
              "train tokens short.txt -o out.npz"),
]
# fmt: on


def prepare(folder, corpus, size, options):
    folder.mkdir(parents=True, exist_ok=True)
    if (folder / "als.npz").exists():
        return
    (folder / "corpus.txt").write_bytes(corpus.read_bytes())
    (folder / "rated.tsv").write_bytes((options.data / "men.tsv").read_bytes())
    for name, count in ("documents", DOCUMENTS), ("new", NEW_LINES), ("short", SHORT_LINES):
        with corpus.open("rb") as lines:
            (folder / f"{name}.txt").write_bytes(b"".join(islice(lines, count)))
    write_generated(folder / "log.csv", LOG_ROWS[size])
    program = f"THREADS = {options.threads}\n{PREPARE}"
    subprocess.run([sys.executable, "-c", program], check=True, cwd=folder)


def in_python(code, folder, threads):
    command = [sys.executable, "-c", TIMER, *code, str(threads)]
    printed = subprocess.check_output(command, cwd=folder, env=with_threads(threads))
    return json.loads(printed.splitlines()[-1])


def as_script(code, folder, threads):
    command = [sys.executable, "-c", "\n".join([f"THREADS = {threads}", *code])]
    return measure(command, threads, folder).seconds


def timings(operation, folder, threads):
    """Our seconds and each peer's: in Python and then, if it is one, as a command."""
    peers = operation.peers.items()
    ours = in_python(operation.ours, folder, threads)
    yield ours, {name: in_python(code, folder, threads) for name, code in peers}
    if operation.command:
        words = operation.command.replace("KEYS", (folder / "keys.txt").read_text()).split()
        ours = measure([*EXACTVEC, *words], threads, folder).seconds
        yield ours, {name: as_script(code, folder, threads) for name, code in peers}


def main():
    parser = bench_parser(__doc__)
    parser.add_argument("corpora", type=Path, nargs=2, metavar="CORPUS", help="small, then large")
    parser.add_argument("--data", type=Path, default=PUBLIC_DATA / "word-similarity")
    parser.add_argument("--only", nargs="+", default=[""], help="words in the operations' names")
    parser.add_argument("--work", type=Path, help="keep the models here, for the next run")
    options = parser.parse_args()
    print(describe_machine(options.threads))
    print("Our seconds, and in brackets the fastest peer's time over ours.")
    with tempfile.TemporaryDirectory() as name:
        folders = [(options.work or Path(name)) / size for size in LOG_ROWS]
        for folder, corpus, size in zip(folders, options.corpora, LOG_ROWS, strict=True):
            prepare(folder, corpus, size, options)
        print("| operation | peer | small: Python | command | large: Python | command |")
        for operation in OPERATIONS:
            if any(word in operation.name for word in options.only):
                cells = [
                    operation.name,
                    ", ".join(dict.fromkeys(name.split(",")[0] for name in operation.peers)),
                ]
                for folder in folders:
                    for ours, peers in timings(operation, folder, options.threads):
                        cells.append(f"{ours:.2g} ({min(peers.values()) / ours:.2g})")
                    cells += [""] * (not operation.command)
                print("|", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
