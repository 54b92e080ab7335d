"""The peers of bench/text.py as whole commands, with d = 100, window 5 and a minimum count of 5.

    python bench/text_peers.py gensim|cbow|fasttext CORPUS OUTPUT.npz THREADS EPOCHS SAMPLE

They save raw arrays, which is far quicker than their text formats. fastText also saves its model,
which unseen words need, as OUTPUT.bin.
"""

import sys
from functools import partial

import numpy as np


def gensim_vectors(corpus, threads, epochs, sample, sg=1):
    from gensim.models import Word2Vec

    model = Word2Vec(sg=sg, workers=threads, sample=sample)
    model.build_vocab(corpus_file=corpus)
    if epochs:  # With none, this times the start alone.
        model.train(corpus_file=corpus, total_words=model.corpus_total_words, epochs=epochs)
    found = model.wv
    return found.index_to_key, found.vectors


def fasttext_vectors(path, corpus, threads, epochs, sample):
    import fasttext

    model = fasttext.train_unsupervised(
        corpus, model="skipgram", thread=threads, epoch=epochs, t=sample, verbose=0
    )
    model.save_model(path)
    return model.words, np.array([model[word] for word in model.words])


if __name__ == "__main__":
    name, corpus, output, threads, epochs, sample = sys.argv[1:]
    train = {
        "gensim": gensim_vectors,
        "cbow": partial(gensim_vectors, sg=0),
        "fasttext": partial(fasttext_vectors, output.removesuffix(".npz") + ".bin"),
    }[name]
    keys, vectors = train(corpus, int(threads), int(epochs), float(sample))
    np.savez(output, keys=keys, vectors=vectors)
