"""A loss, its normaliser and a parameterisation, as one function for the solver."""

import numpy as np

from exactvec.linalg.dense import add_to, dot, scaled_columns
from exactvec.objective.counts import Counts
from exactvec.objective.definition import Definition
from exactvec.objective.factors import Factors, Gradients
from exactvec.objective.far_field.normaliser import FarField
from exactvec.objective.normaliser import Check, EveryTerm, Normaliser
from exactvec.objective.parameters import Parameterisation, RowMetric
from exactvec.objective.shards import Placement, in_this_process
from exactvec.support.resources import Resources
from exactvec.support.types import Array


class Objective:
    """F, or J for sgns, as a function of a flat point, in units of `definition.unit`.

    A far field is built at `origin`, which must not change afterwards. The bias of its
    clustered contexts stays fixed at its value there.
    """

    def __init__(
        self,
        counts: Counts,
        definition: Definition,
        parameters: Parameterisation,
        origin: Array,
        resources: Resources,
        place: Placement = in_this_process,
    ) -> None:
        self.counts, self.definition, self.parameters = counts, definition, parameters
        self.threads, self.penalty = resources.threads, definition.penalty / definition.unit
        self._exclusion = np.where(definition.column_sums > 0, 0, -np.inf).astype(counts.dtype)
        self.normaliser: Normaliser = (
            EveryTerm(counts, definition, place, self.threads)
            if definition.clusters is None
            else FarField(counts, definition, self.factors(origin), place, resources)
        )

    def __call__(self, point: Array, gradient: Array) -> float:
        parameters, threads = self.parameters, self.threads
        vectors = parameters.vectors(point)
        if not np.isfinite(squared_length := dot(vectors, vectors, threads)):
            return -np.inf
        factors, gradients = self.factors(point), parameters.gradients(gradient)
        value = self.normaliser(factors, gradients)
        if self.counts.operator:
            value += self._add_operator_term(factors, gradients)
        penalty = parameters.copies * self.penalty
        add_to(parameters.vectors(gradient), vectors, threads, -penalty)
        return float(value - penalty / 2 * squared_length)

    def factors(self, point: Array) -> Factors:
        """With a bias of −inf for each empty column, so that it plays no part."""
        factors = self.parameters.split(point)
        return factors._replace(bias=factors.bias + self._exclusion)

    def check(self, point: Array) -> Check | None:
        """The normaliser's error at `point`, which must be the last that was evaluated."""
        return self.normaliser.check(self.factors(point))

    def baseline(self) -> float:
        return self.definition.loss.baseline(self.counts)

    def metric(self, point: Array) -> RowMetric:
        return self.parameters.metric(point, self.counts, self.penalty, self.threads)

    def _add_operator_term(self, factors: Factors, gradients: Gradients) -> float:
        """Σ N_ij w_i·c_j"""
        counts, threads = self.counts, self.threads
        pull = scaled_columns(counts.times(factors.contexts, threads), factors.signs, threads)
        add_to(gradients.words, pull, threads, 2 if counts.mirrored else 1)
        if gradients.contexts is not None and not counts.mirrored:
            back = counts.transposed_times(factors.words, threads)
            add_to(gradients.contexts, scaled_columns(back, factors.signs, threads), threads)
        return dot(pull, factors.words, threads)
