import subprocess
import sys

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.datasets import make_blobs
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

from exactvec import ExactEmbedding, InputError

POINTS, CLASSES = make_blobs(240, n_features=6, centers=4, random_state=0)


@parametrize_with_checks([ExactEmbedding(), ExactEmbedding(affinity="precomputed")])
def test_scikit_learns_checks_pass(estimator, check):
    check(estimator)


@pytest.mark.parametrize("neighbors", [None, 5, 500])
def test_new_points_land_among_their_own_class(neighbors):
    pipeline = make_pipeline(ExactEmbedding(neighbors=neighbors), KNeighborsClassifier())
    assert pipeline.fit(POINTS[:160], CLASSES[:160]).score(POINTS[160:], CLASSES[160:]) > 0.95


@pytest.mark.parametrize("neighbors", [None, 5])
def test_training_points_transform_to_the_fitted_w(neighbors):
    embedding = ExactEmbedding(neighbors=neighbors, tol=1e-8, max_iter=2000).fit(POINTS[:60])
    np.testing.assert_allclose(
        embedding.transform(POINTS[:60]), embedding.model_.word_vectors, atol=1e-5
    )


def test_one_outlier_does_not_spoil_the_default():
    vectors = ExactEmbedding().fit_transform(np.vstack([POINTS, POINTS[0] + 1e4]))[:-1]
    assert KNeighborsClassifier().fit(vectors, CLASSES).score(vectors, CLASSES) > 0.95


def test_a_precomputed_affinity_places_new_rows_as_its_kernel_would():
    kernel = np.exp(-cdist(POINTS, POINTS[:50], "sqeuclidean") / 30)
    kernel /= kernel.sum(1, keepdims=True)
    from_rows = ExactEmbedding(affinity="precomputed").fit(kernel[:50]).transform(kernel[50:])
    from_points = ExactEmbedding(neighbors=49, scale=30).fit(POINTS[:50]).transform(POINTS[50:])
    np.testing.assert_allclose(from_rows, from_points, atol=1e-6)


def test_a_kernel_option_is_refused_with_a_precomputed_affinity():
    with pytest.raises(InputError, match="scale does not apply"):
        ExactEmbedding(affinity="precomputed", scale=1).fit(np.eye(3))


def test_only_the_estimator_needs_scikit_learn():
    code = "import sys; sys.modules['sklearn'] = None; from exactvec import *; print('imported');"
    code += "from exactvec import ExactEmbedding"
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert result.stdout == "imported\n"
    assert "pip install scikit-learn" in result.stderr


@pytest.mark.parametrize("other", [POINTS[:50] * 9, POINTS[:50, :3]])
def test_a_refit_that_fails_leaves_the_last_fit_whole(other):
    embedding = ExactEmbedding().fit(POINTS[:50])
    before = embedding.transform(POINTS[50:60])
    with pytest.raises(InputError, match="penalty"):
        embedding.set_params(penalty=-1).fit(other)
    assert np.array_equal(embedding.transform(POINTS[50:60]), before)
