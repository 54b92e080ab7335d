"""`ExactEmbedding`: the fit as a scikit-learn transformer."""

from copy import copy
from typing import Any

import numpy as np

from exactvec.fitting import fit
from exactvec.matrices.weights import Weights
from exactvec.matrix.builder import as_weights, matrix_pairs
from exactvec.matrix.checks import checked_keys
from exactvec.matrix.kernel import DEFAULT_NEIGHBORS, GaussianKernel
from exactvec.matrix.points import checked_points
from exactvec.pairs import Pairs
from exactvec.solve.fold_in import fold_in
from exactvec.solve.settings import Settings
from exactvec.support.errors import InputError, check_choice, check_whole, import_extra
from exactvec.support.resources import resolve_threads, serial_blas
from exactvec.support.types import Array
from exactvec.tables.options import refuse_options

import_extra("sklearn", "sklearn")

from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin  # noqa: E402
from sklearn.utils.validation import check_is_fitted, check_non_negative, validate_data  # noqa: E402

AFFINITIES = ("gaussian", "precomputed")
_FIT_OPTIONS = ("method", "penalty", "max_iter", "tol", "threads")


class ExactEmbedding(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """Embed points, or the rows of an affinity matrix, by word2vec's exact objective.

    `transform` solves for each row's W with the fitted contexts held fixed, so new rows land in
    the same space, and training rows land on `embedding_`.

    Args:
        n_components: The length of each vector.
        affinity: "gaussian" for points. With "precomputed", `fit` takes an n × n non-negative
            matrix, and `transform` takes affinities to those n rows.
        neighbors, scale: The Gaussian kernel's, as in `point_pairs`. The default is sparse at any
            size: in a few dimensions it keeps neighbours better, and an outlier cannot flatten it.
        method, penalty, max_iter, tol, threads: As in `fit`.

    Attributes:
        embedding_: W for the training rows.
        model_: The `Embedding`, with its contexts and its report.
        n_iter_: The iterations that the fit took.

    Example:
        >>> points = np.random.default_rng(0).normal(size=(50, 4))
        >>> ev.ExactEmbedding().fit(points).transform(points[:3]).shape
        (3, 2)
    """

    def __init__(
        self,
        n_components: int = 2,
        *,
        affinity: str = "gaussian",
        neighbors: int | None = DEFAULT_NEIGHBORS,
        scale: float | None = None,
        method: str = Settings.method,
        penalty: float | None = Settings.penalty,
        max_iter: int | None = Settings.max_iter,
        tol: float | None = Settings.tol,
        threads: int | None = None,
    ) -> None:
        self.n_components = n_components
        self.affinity = affinity
        self.neighbors = neighbors
        self.scale = scale
        self.method = method
        self.penalty = penalty
        self.max_iter = max_iter
        self.tol = tol
        self.threads = threads

    def fit(self, X: Any, y: Any = None) -> "ExactEmbedding":
        """Fit the embedding to the rows of X. If fitting fails, the previous fit is kept.

        Args:
            X: Points, or a square matrix of affinities.
            y: Ignored.

        Returns:
            This estimator.
        """
        trial = copy(self)
        trial._fit(X)
        self.__dict__ = trial.__dict__
        return self

    def _fit(self, X: Any) -> None:
        check_choice("affinity", self.affinity, AFFINITIES)
        check_whole("n_components", self.n_components, 1)
        pairs = self._pairs(self._validated(X, reset=True, ensure_min_samples=2))
        options = {name: getattr(self, name) for name in _FIT_OPTIONS}
        self.model_ = fit(pairs, self.n_components, dtype="float64", **options)
        assert self.model_.report
        self.n_iter_ = self.model_.report.iterations
        self._n_features_out = self.n_components
        self.embedding_ = self._place(pairs.weights)

    def fit_transform(self, X: Any, y: Any = None) -> Array:
        """Fit the embedding to the rows of X.

        Args:
            X, y: As for `fit`.

        Returns:
            A vector for each row.
        """
        return self.fit(X).embedding_.copy()

    def transform(self, X: Any) -> Array:
        """Embed new rows in the fitted space.

        Args:
            X: Points, or affinities to the training rows.

        Returns:
            A vector for each row.
        """
        check_is_fitted(self)
        X = self._validated(X, reset=False)
        if self._kernel is None:
            return self._place(as_weights(X, "X"))
        return self._place(self._kernel.from_points(X, resolve_threads(self.threads)))

    def _validated(self, X: Any, **checks: Any) -> Any:
        precomputed = self.affinity == "precomputed"
        X = validate_data(self, X, accept_sparse=precomputed and "csr", dtype=np.float64, **checks)
        if not precomputed:
            return checked_points(X, "X")
        check_non_negative(X, type(self).__name__)
        return X

    def _pairs(self, X: Any) -> Pairs:
        if self.affinity == "precomputed":
            neighbors = None if self.neighbors == DEFAULT_NEIGHBORS else self.neighbors
            refuse_options({"neighbors": neighbors, "scale": self.scale}, "a precomputed affinity")
            if X.shape[0] != X.shape[1]:
                raise InputError(f"a precomputed affinity must be square; its shape is {X.shape}")
            self._kernel = None
            return matrix_pairs(X)
        self._kernel = kernel = GaussianKernel(X, self.neighbors, self.scale)
        # No point can choose a new one as its neighbour, so training rows are made the same way.
        weights = kernel.among_points(resolve_threads(self.threads), None, mutual=False)
        keys = checked_keys(None, len(X), "X")
        return Pairs(keys, keys, weights, "points", kernel.settings)

    def _place(self, rows: Weights) -> Array:
        model = self.model_
        assert model.context_vectors is not None and model.bias is not None and model.definition
        threads = resolve_threads(self.threads)
        with serial_blas():
            return fold_in(rows, model.context_vectors, model.bias, model.definition, threads)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        precomputed = self.affinity == "precomputed"
        tags.input_tags.pairwise = tags.input_tags.sparse = precomputed
        tags.input_tags.positive_only = precomputed
        return tags
