"""The normaliser of rows that share one expansion of the contexts."""

from dataclasses import dataclass

from exactvec import _core
from exactvec.objective.factors import Columns, Factors, Gradients, RowBlock
from exactvec.objective.far_field.anchors import Expansion, Moments
from exactvec.objective.shards import Placement, Shard, shard_blocks
from exactvec.support.csr import Csr
from exactvec.support.types import Array


class ExpandedRows:
    """−Σ r_i log Z_i. `log_unseen` has the log of the part of a cluster that a row approximates."""

    def __init__(
        self,
        expansion: Expansion,
        row_sums: Array,
        log_unseen: Csr,
        inflation: float,
        place: Placement,
        threads: int,
    ) -> None:
        shard = FarShard(row_sums, log_unseen, shard_blocks(len(row_sums)), len(expansion.exact))
        self._expansion, self._evaluate = expansion, place(shard, threads)
        self._inflation = inflation

    def evaluate(
        self, rows: RowBlock, factors: Factors, moments: Moments, gradients: Gradients
    ) -> tuple[float, Moments]:
        """Returns the value, and the gradients of the clustered contexts' `moments`.

        The gradient in `rows` is overwritten, and then those of the exact contexts are added to.
        """
        far, exact = self._expansion, self._expansion.exact
        anchors = far.anchors(factors.contexts, factors.bias, moments)
        columns = Columns(self._as_met(anchors.vectors, factors), anchors.bias)
        value = self._evaluate(rows, columns, grad_columns := columns.empty())
        grad_anchors = self._as_met(grad_columns.vectors, factors)
        if gradients.contexts is not None and gradients.bias is not None:
            gradients.contexts[exact] += grad_anchors[: len(exact)]
            gradients.bias[exact] += grad_columns.bias[: len(exact)]
        return value, far.moment_gradients(moments, grad_anchors)

    def _as_met(self, anchors: Array, factors: Factors) -> Array:
        """With the signs, which Σ takes on both sides, and its inflation. A gradient goes alike."""
        anchors, dim = factors.signed(anchors).copy(), anchors.shape[1]
        anchors[-dim:] = self._inflation * factors.signed(anchors[-dim:].T).T
        return anchors


@dataclass(frozen=True)
class FarShard(Shard):
    """Its entries are the logs of the clusters' unseen fractions."""

    exact: int

    def evaluate(
        self, rows: RowBlock, columns: Columns, grad_columns: Columns, threads: int
    ) -> float:
        out = rows.grad_words, grad_columns.vectors, grad_columns.bias
        sums = self.row_sums, rows.log_partition
        return _core.far_softmax(
            rows.words, *columns, self.exact, self.entries, *sums, out, self.blocks, threads
        )
