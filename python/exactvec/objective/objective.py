"""A loss, its normaliser and a parameterisation, as one function for the solver."""

import numpy as np

from exactvec.linalg.dense import add_to, dot
from exactvec.objective.counts import Counts
from exactvec.objective.definition import Definition
from exactvec.objective.far_field.normaliser import FarField
from exactvec.objective.normaliser import EveryTerm, Normaliser
from exactvec.objective.parameters import Factors, Parameterisation, RowMetric
from exactvec.objective.shards import LocalShardSum, Placement
from exactvec.support.resources import Resources
from exactvec.support.types import Array


class Objective:
    """F, or J for sgns, as a function of a flat point, in units of `definition.unit`."""

    def __init__(
        self,
        counts: Counts,
        definition: Definition,
        parameters: Parameterisation,
        resources: Resources,
        place: Placement = LocalShardSum,
    ) -> None:
        self.counts, self.definition, self.parameters = counts, definition, parameters
        self.threads, self.penalty = resources.threads, definition.penalty / definition.unit
        self._exclusion = np.where(definition.column_sums > 0, 0, -np.inf).astype(counts.dtype)
        self.normaliser: Normaliser = (
            EveryTerm(counts, definition, place, self.threads)
            if definition.clusters is None
            else FarField(counts, definition, place, resources)
        )

    def __call__(self, point: Array, gradient: Array) -> float:
        parameters, threads = self.parameters, self.threads
        vectors = parameters.vectors(point)
        if not np.isfinite(squared_length := dot(vectors, vectors, threads)):
            return -np.inf
        factors = parameters.split(point)
        value, of_factors = self.normaliser(self.masked(factors), parameters.words(gradient))
        if self.counts.entries is None:
            value = self._add_operator_term(value, factors, of_factors)
        parameters.gather(of_factors, gradient)
        penalty = parameters.copies * self.penalty
        add_to(parameters.vectors(gradient), vectors, threads, -penalty)
        return float(value - penalty / 2 * squared_length)

    def masked(self, factors: Factors) -> Factors:
        """With a bias of −inf for each empty column, so that it plays no part."""
        return factors._replace(bias=factors.bias + self._exclusion)

    def error(self, point: Array) -> tuple[float, float] | None:
        """The normaliser's, at the point that was last evaluated."""
        return self.normaliser.error(self.masked(self.parameters.split(point)))

    def baseline(self) -> float:
        return self.definition.loss.baseline(self.counts)

    def metric(self, point: Array) -> RowMetric:
        return self.parameters.metric(point, self.counts, self.penalty, self.threads)

    def _add_operator_term(self, value: float, factors: Factors, of_factors: Factors) -> float:
        """Σ N_ij w_i·c_j"""
        counts, threads = self.counts, self.threads
        pull = counts.times(factors.contexts, threads)
        add_to(of_factors.words, pull, threads, 2 if counts.mirrored else 1)
        if not counts.mirrored:
            add_to(of_factors.contexts, counts.transposed_times(factors.words, threads), threads)
        return value + dot(pull, factors.words, threads)
