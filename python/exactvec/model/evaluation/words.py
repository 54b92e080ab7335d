"""Word similarity and analogies."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from exactvec import _core
from exactvec.model.embedding import Embedding
from exactvec.model.evaluation.score import Score
from exactvec.model.neighbours import Space, index_of, rows_of, unit_rows
from exactvec.support.errors import InputError, option
from exactvec.support.files import display_name
from exactvec.support.progress import ProgressOption, stage
from exactvec.support.resources import query_threads
from exactvec.support.types import Array, PathLike
from exactvec.tables import Role, TableOptions
from exactvec.tables.numbers import is_number
from exactvec.tables.roles import names_roles
from exactvec.tables.rows import Row, Rows
from exactvec.tables.separator import MARKS, SPACES, split_sample
from exactvec.tables.sheet import Sheet, open_table
from exactvec.tables.table import assign_roles, read_columns, sheet_with

SIMILARITY_ROLES = (
    Role("word1", ("first|w1",)),
    Role("word2", ("second|w2",)),
    Role(
        "score",
        ("similarity|sim|simlex999|relatedness", "rating|human(mean|score)?|mean"),
        number=True,
    ),
)
ANALOGY_ROLES = (
    *(Role(f"word{number}") for number in (1, 2, 3)),
    Role("word4", ("target|answer",)),
    Role("section", ("type|category|relation",), optional=True),
)
# gensim searches this many of the first keys, and published accuracies follow it.
ANALOGY_KEYS = 300_000
# Each answer is sought among so many nearest keys, since some may be spellings of the question.
CANDIDATES = 8
QUESTIONS_AT_ONCE = 2048
# Published means have two decimals, or one.
_ROUNDING = 0.06


class _Vocabulary:
    """The keys that have a vector. Ignoring case, a word means its most frequent spelling."""

    def __init__(self, model: Embedding, case_sensitive: bool, limit: int | None = None) -> None:
        self.keys, self.vectors = model.keys[:limit], model.vectors[:limit]
        self._spell = str if case_sensitive else str.casefold
        self._index = model.space.index if case_sensitive else model.space.folded_index

    def infer(self, model: Embedding, words: Iterable[str], wanted: bool) -> dict[str, str]:
        """Add the words that are missing, by their spelling, if that is wanted. Says which."""
        if not wanted:
            return {"unseen_words": "left out"}
        if model.subwords is None:
            raise InputError(f"{option('infer')} takes an .npz model that has subwords")
        distinct = sorted(set(map(self._spell, words)))
        unseen = [
            word for word in distinct if self._index.get(word, len(self.keys)) >= len(self.keys)
        ]
        self._index = self._index | {word: at for at, word in enumerate(unseen, len(self.keys))}
        self.keys = self.keys + unseen
        self.vectors = np.concatenate([self.vectors, model.subwords.infer(unseen)])
        return {"unseen_words": f"inferred ({len(unseen):,})"}

    def rows(self, words: Sequence[str]) -> Array:
        numbers = index_of(list(dict.fromkeys(words)))
        rows = rows_of(list(map(self._spell, numbers)), self._index)
        rows[rows >= len(self.keys)] = -1
        return np.where(self.vectors[rows].any(axis=1), rows, -1)[rows_of(words, numbers)]


def evaluate_similarity(
    model: Embedding,
    path: PathLike,
    case_sensitive: bool = False,
    table_options: TableOptions | None = None,
    infer: bool = False,
) -> Score:
    """Correlate the cosines of pairs of words with human ratings.

    Args:
        model: The model to score.
        path: A table of two words and a rating.
        case_sensitive: Match words only in their own letter case.
        table_options: How to read the table.
        infer: Give unknown words vectors from their subwords, in place of skipping them.

    Returns:
        A `Score` with `spearman` and `pearson`.
    """
    with open_table(path, options := table_options or TableOptions()) as rows:
        sheet = sheet_with(rows, SIMILARITY_ROLES, options)
        places = _rated_places(sheet)
        if isinstance(rows, Rows) and not sheet.headings and sheet.width > len(places):
            # A pair may have more raters than the first has.
            sheet = replace(sheet, width=max(len(row.cells) for row in rows.peek()))
        table = read_columns(sheet, places)
    vocabulary = _Vocabulary(model, case_sensitive)
    details = vocabulary.infer(
        model, (word for column in table.keys.values() for word in column.distinct), infer
    )
    first, second = (vocabulary.rows(table.keys[name].tolist()) for name in ("word1", "word2"))
    known = (first >= 0) & (second >= 0)
    a, b = (unit_rows(vocabulary.vectors[rows[known]]) for rows in (first, second))
    cosines = (a * b).sum(axis=1)
    ratings = table.numbers["score"][known]
    if len(set(ratings)) < 2 or len(set(cosines)) < 2:
        ends = zip(table.keys.values(), (first, second), strict=True)
        unknown = [keys.distinct[keys.codes[at.argmin()]] for keys, at in ends if at.min() < 0]
        raise InputError(
            f"{table.name}: the model has both words of {known.sum():,} of its {len(known):,} "
            "pairs; a correlation needs two that differ in score and in cosine"
            + "".join(
                f". It lacks {word!r:.40}, and has {model.keys[0]!r:.40}" for word in unknown[:1]
            )
        )
    measures = {
        "spearman": float(np.corrcoef(_ranks(cosines), _ranks(ratings))[0, 1]),
        "pearson": float(np.corrcoef(cosines, ratings)[0, 1]),
    }
    return Score(measures, len(ratings), len(known), "pairs", details)


def _ranks(values: Array) -> Array:
    """Ties share their mean rank. Importing `scipy.stats` would take most of a command's time."""
    ordered = np.sort(values)
    return np.asarray(ordered.searchsorted(values) + ordered.searchsorted(values, "right")) / 2


def _rated_places(sheet: Sheet) -> dict[Role, int]:
    """With no header, the score is the only column of numbers, or the mean of those after it."""
    if not sheet.headings and sheet.options.columns is None and sheet.width > 3:
        numeric = [place for place in range(2, sheet.width) if sheet.holds(place, is_number)]
        is_mean = bool(numeric and sheet.top) and all(map(_leads_with_mean, sheet.top))
        if not sheet.holds(0, is_number) and (len(numeric) == 1 or is_mean):
            return dict(zip(SIMILARITY_ROLES, (0, 1, numeric[0]), strict=True))
    return assign_roles(sheet, SIMILARITY_ROLES)


def _leads_with_mean(row: Row) -> bool:
    try:
        mean, *ratings = (float(cell.replace(",", ".")) for cell in row.cells[2:] if cell)
    except ValueError:
        return False
    return bool(ratings) and abs(mean - sum(ratings) / len(ratings)) < _ROUNDING


def evaluate_analogies(
    model: Embedding,
    path: PathLike,
    case_sensitive: bool = False,
    encoding: str = TableOptions.encoding,
    progress: ProgressOption = None,
    infer: bool = False,
) -> Score:
    """Test whether d is the nearest key to b − a + c, leaving out a, b and c.

    Args:
        model: The model to score.
        path: A file with `a b c d` on each line. A line `: name` starts a section.
        case_sensitive: Match words only in their own letter case.
        encoding: The file's encoding.
        progress: As for `fit`.
        infer: Give unknown words vectors from their subwords, in place of skipping them.

    Returns:
        A `Score` with `accuracy`.
    """
    words, sections = _read_analogies(path, encoding)
    vocabulary = _Vocabulary(model, case_sensitive, ANALOGY_KEYS)
    details = vocabulary.infer(model, words, infer)
    questions = vocabulary.rows(words).reshape(-1, 4)
    known = questions.min(axis=1) >= 0
    if not known.any():
        raise InputError(
            f"{display_name(path)}: the model has all four words of none of its "
            f"{len(known):,} questions"
        )
    correct = np.zeros(len(known), bool)
    correct[known] = _answers(vocabulary, questions[known, :3], progress) == questions[known, 3]
    by_section: dict[str, dict[str, int]] = {}
    for section, is_known, is_correct in zip(sections, known, correct, strict=True):
        counts = by_section.setdefault(section, {"correct": 0, "used": 0, "total": 0})
        counts["correct"] += int(is_correct)
        counts["used"] += int(is_known)
        counts["total"] += 1
    measures = {"accuracy": float(correct[known].mean())}
    return Score(
        measures, int(known.sum()), len(known), "questions", {"sections": by_section} | details
    )


def _read_analogies(path: PathLike, encoding: str) -> tuple[list[str], list[str]]:
    """Four words for each question, and its section, which a line `: name` starts."""
    words, sections, section = [], [], ""
    with open_table(
        path, options := TableOptions(encoding=encoding), _separator_of_questions
    ) as rows:
        top = rows.head if isinstance(rows, Rows) else []
        has_sections = any(row.cells[0].startswith(":") for row in top)
        is_headed = any(names_roles(row.cells, ANALOGY_ROLES) for row in top)
        if not isinstance(rows, Rows) or (is_headed and not has_sections):
            sheet = sheet_with(rows, ANALOGY_ROLES, options)
            columns = [
                keys.tolist()
                for keys in read_columns(sheet, assign_roles(sheet, ANALOGY_ROLES)).keys.values()
            ]
            words = [word for question in zip(*columns[:4], strict=True) for word in question]
            return words, columns[4] if len(columns) > 4 else [""] * len(columns[0])
        for line, cells in rows.each(names_roles(top[0].cells, ANALOGY_ROLES)):
            if cells[0] == ":" or (cells[0].startswith(":") and len(cells) == 1):
                section = " ".join(cells)[1:].strip()
            elif len(cells) == 4 and all(cells):
                words += cells
                sections.append(section)
            else:
                got = rows.separator.join(cells)
                raise rows.error(line, f"expected four words, or ': section'; got {got!r:.60}")
    return words, sections


def _separator_of_questions(lines: Sequence[str]) -> str:
    def questions(mark: str) -> int:
        rows = split_sample(lines, mark)
        if any(names_roles(cells, ANALOGY_ROLES) for cells in rows):
            return len(lines) + 1
        return sum(len(list(filter(None, cells))) == 4 for cells in rows)

    return max((*MARKS, SPACES), key=questions)


def _answers(vocabulary: _Vocabulary, given: Array, progress: ProgressOption) -> Array:
    space, meanings = Space(vocabulary.keys, vocabulary.vectors), vocabulary.rows(vocabulary.keys)
    unit, answers, count = space.unit, [], min(CANDIDATES, len(meanings))
    with stage(progress, "analogies", len(given), "questions") as work:
        for first in range(0, len(given), QUESTIONS_AT_ONCE):
            a, b, c = (asked := given[first : first + QUESTIONS_AT_ONCE].astype(np.int32)).T
            queries = unit_rows(unit[b] - unit[a] + unit[c])
            found = _core.nearest(queries, unit, space.is_zero, asked, count, query_threads())[0]
            found = np.where(found < 0, -1, meanings[found])
            # Another spelling of a given word is no answer either.
            is_given = (found[:, :, None] == asked[:, None]).any(axis=2)
            answers.append(found[np.arange(len(found)), is_given.argmin(axis=1)])
            work.advance(len(found))
    return np.concatenate(answers)
