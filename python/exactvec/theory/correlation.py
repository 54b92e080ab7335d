"""Two measures of agreement between vectors. Each is None where it would divide by zero."""

from exactvec.support.types import Array
from exactvec.theory.energy import inner, length


def paper_rho(a: Array, b: Array) -> float | None:
    """The paper's ρ. It centres the numerator only, so it is below 1 even for a = b off zero."""
    scale = length(a) * length(b)
    return inner(a - a.mean(), b - b.mean()) / scale if scale else None


def pearson(a: Array, b: Array) -> float | None:
    if _is_constant(a) or _is_constant(b):
        return None
    return paper_rho(a - a.mean(), b - b.mean())


def aligned(a: Array, reference: Array) -> Array:
    """a or −a, whichever correlates positively with `reference`. The energies are even in w."""
    return -a if inner(a, reference - reference.mean()) < 0 else a


def _is_constant(a: Array) -> bool:
    return length(a - a.mean()) <= 1e-12 * length(a)
