"""Documents, classified from their vectors: ours beside gensim's mean vectors and Doc2Vec.

    python bench/documents.py [FOLDER] [--weights]

FOLDER has the files of Debian's `fortunes` package. A fortune's label is the file that it is in.
Every model trains on all the fortunes, without labels, and with the same tokens. Logistic
regression is then scored by cross-validation, at its best strength for each set of vectors.
"""

import re
import time
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from gensim.models import Doc2Vec, Word2Vec
from gensim.models.doc2vec import TaggedDocument
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.preprocessing import StandardScaler, normalize

import exactvec as ev
from common import bench_parser, describe_machine
from exactvec.text.documents import Pooling

DIM, FOLDS, LEAST_DOCUMENTS = 100, 3, 200
# gensim's default of 5 is far too few for so small a corpus.
EPOCHS = 20
STRENGTHS = (0.002, 0.02)


def read_fortunes(folder):
    texts, labels = [], []
    for path in sorted(path for path in folder.iterdir() if not path.suffix):
        fortunes = re.split(r"(?m)^%\n", path.read_text("utf-8", "replace"))
        fortunes = [" ".join(text.split()) for text in fortunes if text.strip()]
        texts += fortunes
        labels += [path.name if len(fortunes) >= LEAST_DOCUMENTS else ""] * len(fortunes)
    return texts, np.array(labels)


def accuracy(vectors, labels):
    features = StandardScaler().fit_transform(normalize(vectors))[labels != ""]
    folds = StratifiedKFold(FOLDS, shuffle=True, random_state=0)
    classifiers = (LogisticRegression(C=strength, tol=1e-3) for strength in STRENGTHS)
    return max(
        cross_val_score(each, features, labels[labels != ""], cv=folds).mean()
        for each in classifiers
    )


def mean_vectors(tokens, threads, **options):
    words = Word2Vec(tokens, vector_size=DIM, workers=threads, **options).wv
    return np.array([words.get_mean_vector(document or [""]) for document in tokens])


def doc2vec(tokens, threads, **options):
    tagged = [TaggedDocument(document, [row]) for row, document in enumerate(tokens)]
    return Doc2Vec(tagged, vector_size=DIM, workers=threads, **options).dv.vectors


def main():
    parser = bench_parser(__doc__)
    parser.add_argument("folder", nargs="?", type=Path, default=Path("/usr/share/games/fortunes"))
    parser.add_argument("--weights", action="store_true", help="try other weights for the words")
    arguments = parser.parse_args()
    threads, (texts, labels) = arguments.threads, read_fortunes(arguments.folder)
    print(describe_machine(threads))
    print(f"{len(texts):,} fortunes, {(labels != '').sum():,} in {len(set(labels) - {''})} classes")

    def report(name, make):
        began = time.process_time()
        vectors = make()
        seconds = time.process_time() - began
        print(f"{name:<32}{accuracy(vectors, labels):.3f}{seconds:8.1f} CPU s", flush=True)

    def trained(phrases=False, subwords=True):
        pairs = ev.text_pairs(texts, phrases=phrases, threads=threads)
        return ev.fit(pairs, DIM, subwords=subwords, threads=threads)

    model = trained()
    if arguments.weights:
        for frequency in (1e-5, 1e-4, 1e-3, 1e-2, 1e3):
            model = replace(model, pooling=Pooling(frequency, model.pooling.inferred_weight))
            report(f"half weight at {frequency:g}", partial(model.embed_documents, texts))
        return
    tokens = list(map(model.tokenize, texts))
    report("exactvec", lambda: trained().embed_documents(texts))
    known = [[word for word in document if word in model] for document in tokens]
    report("exactvec, known words only", lambda: trained().embed_documents(known))
    report("exactvec, no subwords", lambda: trained(subwords=False).embed_documents(texts))
    report("exactvec, phrases", lambda: trained(phrases=True).embed_documents(texts))
    report("gensim mean, defaults", lambda: mean_vectors(tokens, threads))
    report("gensim mean, skip-gram", lambda: mean_vectors(tokens, threads, sg=1, epochs=EPOCHS))
    report(
        "the same, sample 1e-4",
        lambda: mean_vectors(tokens, threads, sg=1, epochs=EPOCHS, sample=1e-4),
    )
    report("Doc2Vec DM", lambda: doc2vec(tokens, threads, epochs=EPOCHS))
    report("Doc2Vec DBOW", lambda: doc2vec(tokens, threads, dm=0, epochs=EPOCHS))
    report(
        "Doc2Vec DBOW, with words",
        lambda: doc2vec(tokens, threads, dm=0, dbow_words=1, epochs=EPOCHS),
    )


if __name__ == "__main__":
    main()
