"""The keys that are kept, and the file that lets shards share them."""

import hashlib
import json
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, islice

import numpy as np

from exactvec.storage.archive import pack_json
from exactvec.support.display import escape_formulas, unescape_formulas
from exactvec.support.errors import InputError, option
from exactvec.support.files import numbered_lines, open_text
from exactvec.support.output import atomic_write
from exactvec.support.types import Array, PathLike
from exactvec.tables.columns import keys_by_frequency
from exactvec.tables.separator import SEPARATORS
from exactvec.text.corpus.options import DEFAULT_MIN_COUNT, CorpusOptions
from exactvec.text.corpus.phrases import Phrase
from exactvec.text.corpus.rules import Like
from exactvec.text.corpus.tokenise import Tally

HEADER = "# exactvec vocabulary 2 "
# Version 1 has no escapes for spreadsheets.
_FIRST_HEADER = "# exactvec vocabulary 1 "
MAX_COUNT = 10**15
# The summary suggests a separator that is in this fraction of the most frequent keys' tokens.
MARKED_FRACTION = 0.3
KEYS_JUDGED = 10_000


@dataclass(frozen=True, eq=False)
class Vocabulary:
    """Keys, most frequent first and ties in byte order, with their counts in the whole corpus.

    Attributes:
        dropped: How many distinct tokens were left out.
        phrases: Those that are joined, if any were sought, and the `boundary` that none crosses.
        thinning: Counts and their total from a model, to subsample by in place of `counts`.
        phrases_end_at_stops: As in `CorpusRules`.
    """

    keys: list[str]
    counts: Array
    kind: str
    min_count: int
    max_vocab: int | None
    dropped: int
    phrases: list[Phrase] | None = None
    boundary: str | None = None
    thinning: tuple[Array, int] | None = None
    phrases_end_at_stops: bool = False

    @property
    def digest(self) -> str:
        data = pack_json(self.keys).tobytes() + self.counts.astype("<i8").tobytes()
        data += pack_json(self.phrases).tobytes() if self.phrases else b""
        data += self.thinning[0].astype("<i8").tobytes() if self.thinning else b""
        data += b"." if self.phrases_end_at_stops else b""
        return hashlib.sha256(data).hexdigest()[:16]

    def save(self, path: PathLike) -> None:
        """A header; a line for each key, with a tab and its count; a JSON list for each phrase."""
        if broken := next((key for key in self.keys if "\n" in key or "\r" in key), None):
            raise InputError(f"{path} cannot hold the key {broken!r}, which has a line break")
        fields = {x: getattr(self, x) for x in ("kind", "min_count", "max_vocab", "dropped")}
        if self.phrases is not None:
            fields |= {"phrases": len(self.phrases), "boundary": self.boundary}
            fields["phrases_end_at_stops"] = self.phrases_end_at_stops
        phrases = (json.dumps(phrase, ensure_ascii=False) for phrase in self.phrases or ())
        lines = chain(
            map("{}\t{}\n".format, map(escape_formulas, self.keys), self.counts.tolist()),
            map("{}\n".format, map(escape_formulas, phrases)),
        )
        with atomic_write(path) as file:
            file.write(f"{HEADER}{json.dumps({**fields, 'keys': len(self.keys)})}\n".encode())
            file.writelines(map(str.encode, lines))


def choose_vocabulary(
    tally: Tally,
    options: CorpusOptions,
    name: str,
    phrases: list[Phrase] | None = None,
    like: Like | None = None,
) -> Vocabulary:
    """With `like`, the model's keys are kept however rare they are here."""
    counts = tally.counts
    if not counts.any():
        raise InputError(
            f"{name} is empty: it has no {'words' if options.kind == 'text' else 'tokens'}"
        )
    min_count = int(options.min_count or (1 if like else DEFAULT_MIN_COUNT))
    is_kept = counts >= min_count
    if like:
        known = tally.ids_of(like.keys)
        known = known[known < len(counts)]
        is_kept[known] = counts[known] > 0
    ids = np.flatnonzero(is_kept)
    if not ids.size:
        top = counts.argmax(0, keepdims=True)
        raise InputError(
            f"nothing is left after {option('min_count', min_count)}: "
            f"the most frequent key in {name} has a count of {counts.max():,}"
            + separator_advice(tally.table.tokens(top), counts[top], options)
        )
    keys = tally.table.tokens(ids)
    max_vocab = None if options.max_vocab is None else int(options.max_vocab)
    order = keys_by_frequency(keys, counts[ids])[:max_vocab]
    kept = [keys[place] for place in order.tolist()]
    dropped, counts = int(np.count_nonzero(counts)) - len(kept), counts[ids[order]]
    boundary = None if phrases is None else options.boundary
    thinning = (like.counts_of(kept, counts), like.rules.tokens) if like else None
    return Vocabulary(
        kept, counts, options.kind, min_count, max_vocab, dropped, phrases, boundary, thinning
    )


def separator_advice(keys: list[str], counts: Array, options: CorpusOptions) -> str:
    """Tokens stay as typed, so `cart,` is not `cart`. Say so where many hold such a mark."""
    if options.kind == "tokens" and options.separator is None:
        keys, counts = keys[:KEYS_JUDGED], counts[:KEYS_JUDGED]
        for name, mark in SEPARATORS.items():
            marked = [mark in key[1:] and not mark.isspace() for key in keys]
            if counts[marked].sum() > MARKED_FRACTION * counts.sum():
                return (
                    f"; keys such as {keys[marked.index(True)]!r:.40} hold a {name}. "
                    f"If that parts the tokens, pass --separator {name} (in Python, separator=)"
                )
    return ""


def load_vocabulary(path: PathLike, options: CorpusOptions) -> Vocabulary:
    """Read a file from `Vocabulary.save`, and check it against the options."""
    with open_text(path, "utf-8-sig") as file:
        header = file.readline(1000)
        unescape = unescape_formulas if header.startswith(HEADER) else str
        try:
            fields = json.loads(header.removeprefix(HEADER).removeprefix(_FIRST_HEADER))
            size = fields.pop("keys")
            lines = numbered_lines(file, str(path))
            listed = islice(lines, min(max(size, 0), MAX_COUNT))
            entries = [_entry(line, path, n + 1) for n, line in listed]
            if "phrases" in fields:
                phrases = [_phrase(unescape(line), path, n + 1) for n, line in lines]
                if len(phrases) != fields["phrases"]:
                    raise InputError(f"{path} should list {fields['phrases']} phrases")
                fields["phrases"] = phrases
            entries += [_entry(line, path, n + 1) for n, line in lines]
            keys, counts = [unescape(key) for key, _ in entries], [count for _, count in entries]
            vocabulary = Vocabulary(keys, np.array(counts, np.int64), **fields)
        except (json.JSONDecodeError, AttributeError, KeyError, TypeError) as error:
            raise InputError(f"{path} does not begin as `exactvec vocab` writes it") from error
    if not 0 < size == len(keys) == len(set(keys)):
        raise InputError(
            f"{path} should list {size} keys, but has {len(set(keys))} on {len(keys)} lines"
        )
    choices = {name: getattr(vocabulary, name) for name in ("kind", "min_count", "max_vocab")}
    choices["phrases"] = vocabulary.phrases is not None
    choices["boundary"] = vocabulary.boundary or options.boundary
    for name, made in choices.items():
        if (asked := getattr(options, name)) not in (None, made):
            raise InputError(f"{path} was made with {name} {made}, not {asked}; make it again")
    return vocabulary


def _entry(line: str, path: PathLike, number: int) -> tuple[str, int]:
    key, _, count = line.rstrip().rpartition("\t")
    if not (key and count.isdecimal() and 0 < float(count) <= MAX_COUNT):
        raise InputError(f"{path}, line {number}: expected a key, a tab and a count of 1 or more")
    return key, int(count)


def _phrase(line: str, path: PathLike, number: int) -> Phrase:
    with suppress(ValueError, RecursionError):
        match json.loads(line):
            case [str(first), str(second)] if first and second:
                return first, second
    raise InputError(f'{path}, line {number}: expected a phrase, such as ["new", "york"]')
