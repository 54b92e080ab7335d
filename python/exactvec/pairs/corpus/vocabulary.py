"""The keys that are kept, and the file that lets shards share them."""

import hashlib
import json
from dataclasses import dataclass

import numpy as np

from exactvec.pairs.corpus.options import DEFAULT_MIN_COUNT, CorpusOptions
from exactvec.pairs.corpus.tokenise import Tally
from exactvec.support.archive import pack_json
from exactvec.support.errors import InputError, option
from exactvec.support.files import numbered_lines, open_text
from exactvec.support.output import atomic_write
from exactvec.support.types import Array, PathLike
from exactvec.tables.columns import keys_by_frequency

HEADER = "# exactvec vocabulary 1 "
MAX_COUNT = 10**15


@dataclass(frozen=True, eq=False)
class Vocabulary:
    """Keys, most frequent first and ties in byte order, with their counts in the whole corpus.

    Attributes:
        dropped: How many distinct tokens were left out.
    """

    keys: list[str]
    counts: Array
    kind: str
    min_count: int
    max_vocab: int | None
    dropped: int

    @property
    def digest(self) -> str:
        data = pack_json(self.keys).tobytes() + self.counts.astype("<i8").tobytes()
        return hashlib.sha256(data).hexdigest()[:16]

    def save(self, path: PathLike) -> None:
        """A header, then a line for each key: the key, a tab and its count."""
        if broken := next((key for key in self.keys if "\n" in key or "\r" in key), None):
            raise InputError(f"{path} cannot hold the key {broken!r}, which has a line break")
        fields = {
            name: getattr(self, name) for name in ("kind", "min_count", "max_vocab", "dropped")
        }
        lines = map("{}\t{}\n".format, self.keys, self.counts.tolist())
        with atomic_write(path) as file:
            file.write(f"{HEADER}{json.dumps({**fields, 'keys': len(self.keys)})}\n".encode())
            file.writelines(map(str.encode, lines))


def choose_vocabulary(tally: Tally, options: CorpusOptions, name: str) -> Vocabulary:
    counts = tally.counts
    if not counts.size:
        raise InputError(
            f"{name} is empty: it has no {'words' if options.kind == 'text' else 'tokens'}"
        )
    min_count = int(options.min_count or DEFAULT_MIN_COUNT)
    ids = np.flatnonzero(counts >= min_count)
    if not ids.size:
        raise InputError(
            f"nothing is left after {option('min_count', min_count)}: "
            f"the most frequent key in {name} has a count of {counts.max():,}"
        )
    keys = tally.table.tokens(ids)
    max_vocab = None if options.max_vocab is None else int(options.max_vocab)
    order = keys_by_frequency(keys, counts[ids])[:max_vocab]
    kept = [keys[place] for place in order.tolist()]
    dropped = len(counts) - len(kept)
    return Vocabulary(kept, counts[ids[order]], options.kind, min_count, max_vocab, dropped)


def load_vocabulary(path: PathLike, options: CorpusOptions) -> Vocabulary:
    """Read a file from `Vocabulary.save`, and check it against the options."""
    with open_text(path, "utf-8-sig") as file:
        header = file.readline(1000)
        try:
            fields = json.loads(header.removeprefix(HEADER))
            size = fields.pop("keys")
            entries = [_entry(line, path, n + 1) for n, line in numbered_lines(file, str(path))]
            keys, counts = [key for key, _ in entries], [count for _, count in entries]
            vocabulary = Vocabulary(keys, np.array(counts, np.int64), **fields)
        except (json.JSONDecodeError, AttributeError, KeyError, TypeError) as error:
            raise InputError(f"{path} does not begin as `exactvec vocab` writes it") from error
    if not 0 < size == len(keys) == len(set(keys)):
        raise InputError(
            f"{path} should list {size} keys, but has {len(set(keys))} on {len(keys)} lines"
        )
    for name in ("kind", "min_count", "max_vocab"):
        made, asked = getattr(vocabulary, name), getattr(options, name)
        if asked not in (None, made):
            raise InputError(f"{path} was made with {name} {made}, not {asked}; make it again")
    return vocabulary


def _entry(line: str, path: PathLike, number: int) -> tuple[str, int]:
    key, _, count = line.rstrip().rpartition("\t")
    if not (key and count.isdecimal() and 0 < float(count) <= MAX_COUNT):
        raise InputError(f"{path}, line {number}: expected a key, a tab and a count of 1 or more")
    return key, int(count)
