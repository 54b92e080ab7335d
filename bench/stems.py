"""Whether unseen German words find their stems, beside fastText. The text is Debian's.

    apt-get download fortunes-de manpages-de debian-reference-de
    python bench/stems.py *.deb

An inflected form is a more frequent word plus a German ending. A compound is two more frequent
words, perhaps joined by an s. Every fourth of each is removed from the text. Such a word finds its
stem, or one of its parts, if that is among its ten nearest neighbours.
"""

import gzip
import re
import subprocess
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np

import exactvec as ev
from common import bench_parser, describe_machine

ENDINGS = ("e", "en", "er", "es", "em", "n", "s", "t", "te", "ten", "ern", "ung", "ungen")
SHORTEST_STEM, LEAST_COUNT, ONE_IN = 4, 5, 4
MARKUP = re.compile(r"<[^>]*>|\\f[A-Z]|\\\(..|\\.|^\.\S+|&\w+;", re.MULTILINE)


def lines_of(packages, folder):
    """The words of each paragraph of each manual page, fortune file and HTML page."""
    for package in packages:
        subprocess.run(["dpkg-deb", "-x", package, folder], check=True)
    for path in sorted(folder.rglob("*")):
        is_text = "man" in path.parts or "fortunes" in path.parts or path.suffix == ".html"
        if is_text and path.is_file() and not path.is_symlink() and path.suffix != ".dat":
            data = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
            for paragraph in re.split(r"\n(?:%|\.[A-Z]P.*)?\n", data.decode(errors="replace")):
                if words := re.findall(r"[a-zäöüß]+", MARKUP.sub(" ", paragraph).lower()):
                    yield words


def held_out(counts):
    """For each of the two tasks: words, and the stems that each should find."""

    def is_stem(stem, word):
        return len(stem) >= SHORTEST_STEM and counts[stem] > counts[word]

    tasks = {"inflected forms": {}, "compounds": {}}
    for word in sorted(word for word, count in counts.items() if count >= LEAST_COUNT):
        stems = {word.removesuffix(ending) for ending in ENDINGS}
        cuts = [
            (word[:at], word[at + join :])
            for at in range(len(word))
            for join in (0, word[at] == "s")
        ]
        parts = {part for cut in cuts if all(is_stem(part, word) for part in cut) for part in cut}
        if stems := {stem for stem in stems if is_stem(stem, word)}:
            tasks["inflected forms"][word] = stems
        elif parts:
            tasks["compounds"][word] = parts
    tasks = {name: dict(list(words.items())[::ONE_IN]) for name, words in tasks.items()}
    gone = set().union(*tasks.values())
    return {
        name: {word: stems - gone for word, stems in words.items() if stems - gone}
        for name, words in tasks.items()
    }, gone


def found_share(model, infer, words):
    rankings = model.most_similar(np.array([infer(word) for word in words]))
    return np.mean(
        [
            bool(stems & dict(near).keys())
            for stems, near in zip(words.values(), rankings, strict=True)
        ]
    )


def main():
    import fasttext

    parser = bench_parser(__doc__)
    parser.add_argument("packages", nargs="+")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        lines, corpus = list(lines_of(options.packages, Path(name, "root"))), Path(name, "corpus")
        tasks, gone = held_out(counts := Counter(word for line in lines for word in line))
        kept = (" ".join(word for word in line if word not in gone) + "\n" for line in lines)
        corpus.write_text("".join(kept), encoding="utf-8")
        ours = ev.fit(ev.text_pairs(corpus, threads=options.threads), threads=options.threads)
        peer = fasttext.train_unsupervised(str(corpus), thread=options.threads, verbose=0)
    theirs = ev.Embedding(peer.words, np.array([peer[word] for word in peer.words]))

    def infer(word):
        return ours.subwords.infer([word])[0] + 1e-9  # One with no known n-gram finds nothing.

    print(f"{describe_machine(options.threads)}; {counts.total():,} tokens, {len(ours):,} keys")
    for task, words in tasks.items():
        shares = found_share(ours, infer, words), found_share(theirs, peer.get_word_vector, words)
        print(f"{len(words):,} {task}: exactvec {shares[0]:.3f}, fastText {shares[1]:.3f}")


if __name__ == "__main__":
    main()
