"""Build the benchmarks' corpora from Debian's packages. Run `apt-get update` first.

    python bench/corpora.py dictionaries|code OUT.txt

dictionaries  GCIDE, WordNet and FOLDOC in lower case, with a paragraph on each line.
code          The names and words in Linux's source, with a line for each closing brace.

Nothing is installed. The figures are for Debian 12.
"""

import argparse
import gzip
import re
import subprocess
import tarfile
import tempfile
from contextlib import contextmanager
from pathlib import Path

# In WordNet, an entry begins at the margin. In the others, a blank line parts the paragraphs.
DICTIONARIES = {"dict-gcide": r"\n\s*\n", "dict-wn": r"\n(?=\S)", "dict-foldoc": r"\n\s*\n"}
NOT_PROSE = (
    r"\\[^\\\n]*\\",  # a pronunciation
    r"\[(?!syn:)[^\]]*\]|\[syn:",  # a note in brackets; of synonyms, only the opening
    r"--[A-Z][\w. ]*",  # the author of a quotation
    r"\b(?:n|v|adj|adv) \d+:",  # the number of a sense
)
WORDS = r"[a-z]{2,}|\b[ai]\b(?!\.)"
FEWEST_WORDS = 3


@contextmanager
def unpacked(package):
    with tempfile.TemporaryDirectory() as name:
        subprocess.run(["apt-get", "-qq", "download", package], cwd=name, check=True)
        subprocess.run(["dpkg-deb", "--extract", *Path(name).glob("*.deb"), name], check=True)
        yield Path(name)


def dictionaries():
    notes = re.compile("|".join(NOT_PROSE))
    for package, between in DICTIONARIES.items():
        with unpacked(package) as root, gzip.open(next(root.rglob("*.dict.dz"))) as file:
            entries = re.split(between, file.read().decode(errors="replace"))
        lines = (re.findall(WORDS, notes.sub(" ", entry).lower()) for entry in entries)
        yield from (
            f"{' '.join(words)}\n".encode() for words in lines if len(words) >= FEWEST_WORDS
        )


def code():
    """The tables of one driver's registers are left out: they are long, and generated."""
    with unpacked("linux-source-6.1") as root, tarfile.open(next(root.rglob("*.tar.xz"))) as source:
        for member in source:
            is_wanted = (
                member.name.endswith((".c", ".h", ".rst")) and "/asic_reg/" not in member.name
            )
            if is_wanted and member.isfile():
                text = source.extractfile(member).read()
                yield re.sub(rb"[^\w}]+", b" ", text).replace(b"}", b"\n")


if __name__ == "__main__":
    builders = {"dictionaries": dictionaries, "code": code}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("corpus", choices=builders)
    parser.add_argument("output", type=Path)
    options = parser.parse_args()
    with options.output.open("wb") as output:
        output.writelines(builders[options.corpus]())
