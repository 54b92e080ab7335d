"""The peers of bench/text.py as whole commands, with d = 100, window 5 and a minimum count of 5.

    python bench/text_peers.py gensim|fasttext CORPUS OUTPUT.npz THREADS EPOCHS SAMPLE

They save raw arrays, which is far quicker than their text formats.
"""

import sys

import numpy as np


def gensim_vectors(corpus, threads, epochs, sample):
    from gensim.models import Word2Vec

    found = Word2Vec(corpus_file=corpus, sg=1, workers=threads, epochs=epochs, sample=sample).wv
    return found.index_to_key, found.vectors


def fasttext_vectors(corpus, threads, epochs, sample):
    import fasttext

    model = fasttext.train_unsupervised(
        corpus, model="skipgram", thread=threads, epoch=epochs, t=sample, verbose=0
    )
    return model.words, np.array([model[word] for word in model.words])


if __name__ == "__main__":
    name, corpus, output, threads, epochs, sample = sys.argv[1:]
    train = {"gensim": gensim_vectors, "fasttext": fasttext_vectors}[name]
    keys, vectors = train(corpus, int(threads), int(epochs), float(sample))
    np.savez(output, keys=keys, vectors=vectors)
