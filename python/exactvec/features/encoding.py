"""Features matched to their keys, and turned into weights of zero or more on one scale."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from exactvec.features import tuning
from exactvec.features.reading import read_features
from exactvec.linalg.dense import reciprocal
from exactvec.matrices.weights import SparseWeights
from exactvec.storage.parts import Part, expect, pack_parts
from exactvec.support.csr import Csr
from exactvec.support.digest import digest_arrays
from exactvec.support.errors import InputError, option
from exactvec.support.resources import check_fits
from exactvec.support.types import Array
from exactvec.tables.options import TABLE_KEYWORDS, refuse_options
from exactvec.tables.roles import Role

OPTION_PREFIX = "features_"
_PERSON = Role("user", ("customer|client|member|visitor|reviewer|listener|shopper|buyer|session",))
# The keywords of a builder that reads a table and its features.
FEATURE_KEYWORDS = (
    *TABLE_KEYWORDS,
    *(OPTION_PREFIX + name for name in (*TABLE_KEYWORDS, "layout", "row_keys")),
)
# For each entry, in the copies that matching and encoding make.
ENTRY_BYTES = 64
# A value so many standard deviations from its feature's mean is a stray. One may hide another.
STRAY_DEVIATIONS, STRAY_ROUNDS = 6, 4


@dataclass(frozen=True, eq=False)
class FeatureTable(Part):
    """The values as they were read, as sparse rows: one for each node or item."""

    name = "features"
    names: list[str]
    rows: Csr

    def check(self) -> None:
        expect(self.rows.data, np.float64, len(self.rows.indices))
        self.rows.to_scipy(len(self.names)).check_format(full_check=True)


@dataclass(frozen=True, eq=False)
class Encoding(Part):
    """A value becomes (value − centre) / scale. A signed feature then takes two columns, for the
    values above zero and for those below.

    Only a measurement has a centre: a feature that most keys have, in differing amounts. A value
    is cut off at `largest`.
    """

    name = "encoding"
    names: list[str]
    centres: Array
    scales: Array
    is_signed: Array
    largest: float

    def check(self) -> None:
        expect(self.centres, np.float64, len(self.names))
        expect(self.scales, np.float64, len(self.names))
        expect(self.is_signed, np.bool_, len(self.names))

    @classmethod
    def fitted(cls, table: FeatureTable) -> "Encoding":
        """Stray values, such as 999999 for "missing", have no say in a centre or a scale."""
        size, (_, columns, values) = len(table.names), table.rows
        is_negative = np.bincount(columns, values < 0, size) > 0
        absent = np.count_nonzero(table.rows.lengths) - np.bincount(columns, minlength=size)
        for _ in range(STRAY_ROUNDS):
            counts, peaks = np.bincount(columns, minlength=size), np.zeros(size)
            np.maximum.at(peaks, columns, abs(values))
            normalised = values / peaks[columns]  # Their squares cannot overflow.
            means = np.bincount(columns, normalised, size) * reciprocal(counts)
            squares = (normalised - means[columns]) ** 2
            deviations = np.bincount(columns, squares, size)
            is_usual = squares <= (STRAY_DEVIATIONS**2 * deviations * reciprocal(counts))[columns]
            if is_usual.all():
                break
            columns, values = columns[is_usual], values[is_usual]
        is_measured = (counts > absent) & (deviations > 1e-20 * counts * means**2)
        zeros = is_measured * absent
        centres = is_measured * means * counts * reciprocal(counts + zeros)
        squares = deviations + counts * (means - centres) ** 2 + zeros * centres**2
        scales = np.sqrt(squares * reciprocal(counts + zeros))
        is_signed = is_measured | is_negative
        return cls(table.names, centres * peaks, scales * peaks, is_signed, tuning.LARGEST_FEATURE)

    @property
    def column_names(self) -> list[str]:
        return [*self.names, *(f"{self.names[at]} (low)" for at in np.flatnonzero(self.is_signed))]

    def encode(self, table: FeatureTable) -> Any:
        """A SciPy array with a column for each of `column_names`. Other features are left out."""
        from scipy import sparse

        check_fits(ENTRY_BYTES * len(table.rows.data), "encoding the features")
        index, size = {name: at for at, name in enumerate(self.names)}, len(self.names)
        places = np.array([index.get(name, -1) for name in table.names])
        known = np.flatnonzero(places >= 0)
        renaming = sparse.csr_array(
            (np.ones(len(known)), (known, places[known])), (len(places), size)
        )
        values = table.rows.to_scipy(len(places)) @ renaming
        has_any = sparse.csr_array(np.diff(values.indptr)[:, None] > 0)
        centres = self.centres * np.isin(np.arange(size), places)
        values = values - has_any @ sparse.csr_array(centres[None])
        with np.errstate(over="ignore"):  # It is cut off below.
            values.data /= np.where(self.scales > 0, self.scales, np.inf)[values.indices]
        low = np.where(self.is_signed, size + self.is_signed.cumsum() - 1, -1)[values.indices]
        is_low = values.data < 0
        sizes = np.minimum(abs(values.data), self.largest) * (~is_low | (low >= 0))
        parts = sizes, np.where(is_low & (low >= 0), low, values.indices), values.indptr
        encoded = sparse.csr_array(parts, (values.shape[0], len(self.column_names)))
        encoded.eliminate_zeros()
        encoded.sort_indices()
        return encoded


def scaled_rows(matrix: Any, power: int) -> SparseWeights:
    """In float32, with each row summing to 1 or, for a power of 2, of length 1."""
    norms = matrix.power(power).sum(axis=1) ** (1 / power)
    return SparseWeights(Csr.from_scipy(matrix).scaled(reciprocal(norms)), matrix.shape)


def parts_digest(*parts: Part | None) -> str:
    """A fit reads the parts beside the matrix, so a checkpoint must know when they change."""
    return digest_arrays(pack_parts(parts)[1].values(), 1)


def split_options(features: Any, options: dict[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """Those of the main table, and those of the features, which begin with `features_`."""
    own = {name: value for name, value in options.items() if name.startswith(OPTION_PREFIX)}
    if features is None:
        refuse_options({option(name): own[name] for name in own}, "an input without features")
    others = {name: value for name, value in options.items() if name not in own}
    return others, {name.removeprefix(OPTION_PREFIX): value for name, value in own.items()}


def match_features(
    source: Any,
    options: dict[str, Any],
    keys: Sequence[str],
    noun: str,
    in_order: bool = False,
    rare: Sequence[str] = (),
) -> tuple[list[str], FeatureTable, dict[str, Any]]:
    """The keys and then those that only the features name; a row for each; and a summary.

    The rows of a bare matrix are those of `keys` if they are `in_order`, or else of 0, 1, 2 …
    `rare` are those that the input has, and that were left out of `keys`.
    """
    from scipy import sparse

    found = read_features(source, **options)
    if noun == "item" and _PERSON.find([found.key_heading]):
        raise InputError(
            f'{found.name} describes users, by its heading "{found.key_heading:.40}", and only '
            "items have features; if those are items, rename that column"
        )
    if not found.matrix.count_nonzero():
        raise InputError(f"{found.name}: every value is zero")
    count, named = found.matrix.shape[0], found.keys
    if named is None:
        named = list(keys) if in_order else list(map(str, range(count)))
        if len(named) != count or not set(keys) <= set(named):
            raise InputError(
                f"{found.name} has {count:,} rows, which must be the {len(keys):,} {noun}s "
                f"{'in their order' if in_order else f'0 to {count - 1}'}; "
                f"or give a table or a data frame that names each {noun}"
            )
    known = set(keys)
    others = sorted(key for key in named if key not in known)
    if keys and len(others) == len(named):
        raise InputError(
            f"no {noun} is in both {found.name} and the input: the first has {noun}s like "
            f"{named[0]!r:.40}, and the second like {keys[0]!r:.40}"
        )
    check_fits(ENTRY_BYTES * found.matrix.nnz, found.name)
    every = [*keys, *others]
    index = {key: row for row, key in enumerate(every)}
    places = np.array([index[key] for key in named])
    placing = sparse.csr_array((np.ones(count), (places, np.arange(count))), (len(every), count))
    # By name, so that the order of a table's rows changes nothing.
    order = sorted(range(len(found.names)), key=found.names.__getitem__)
    rows = (placing @ found.matrix)[:, order]
    rows.sort_indices()
    table = FeatureTable(
        [found.names[at] for at in order], Csr(rows.indptr, rows.indices, rows.data)
    )
    counts = {
        "features": len(order),
        f"{noun}s with no features": int(np.count_nonzero(np.diff(rows.indptr) == 0)),
        f"{noun}s that only the features name": len(set(others).difference(rare)),
        **{f"features' {name}": note for name, note in found.notes.items()},
    }
    return every, table, {name: value for name, value in counts.items() if value}
