from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import ortho_group

from exactvec import Embedding, InputError, shift


def rotated(model, seed=0):
    turn = ortho_group.rvs(model.dim, random_state=seed).astype(model.vectors.dtype)
    replicates = None if model.replicates is None else model.replicates @ turn
    return Embedding(model.keys, model.vectors @ turn, replicates=replicates)


def test_a_rotated_copy_shows_no_movement(plain):
    model = plain(300, 20)
    result = shift(model, rotated(model))
    assert not result.distances.any()
    assert result.top() == []
    assert (result.agreement, result.neighbour_overlap) == (1, 1)
    assert np.allclose(result.aligned.vectors, model.vectors, atol=1e-5)
    assert "No key moved" in result.to_text()


def test_swapped_keys_come_first_with_their_neighbours_on_each_side(plain):
    a = plain(300, 20)
    b = replace(rotated(a), keys=["k1", "k0", *a.keys[2:-1], "new"])
    result = shift(a, b)
    first, second = result.top(2)
    assert {first.key, second.key} == {"k0", "k1"}
    assert first.neighbours_a == second.neighbours_b != first.neighbours_b
    assert first.distance == pytest.approx(1 - a.similarity("k0", "k1"), abs=0.03)
    assert len(result.keys) == 299


@pytest.mark.parametrize("has_counts", [False, True])
def test_rare_keys_do_not_top_the_list_for_being_rare(whole, has_counts):
    """Noise grows with rank. Five frequent keys move less than rare ones do by chance."""
    random = np.random.default_rng(0)
    count, movers = 3000, [100, 150, 200, 250, 300]
    truth, ranks = random.normal(size=(count, 30)), np.arange(1, count + 1)
    a, b = (truth + random.normal(size=truth.shape) * np.sqrt(ranks / count)[:, None] for _ in "ab")
    b[movers] += 1.3 * random.normal(size=(5, 30))
    # With counts to go by, the order of the keys must not matter.
    order = random.permutation(count) if has_counts else np.arange(count)
    counts = replace(whole.definition, row_sums=1 / ranks[order], column_sums=np.ones(0))
    keys, definition = list(map(str, order)), counts if has_counts else None
    result = shift(*(Embedding(keys, v[order], definition=definition) for v in (a, b)))
    assert sorted(map(int, result.keys[:5])) == movers
    assert result.distances[:5].max() < np.sort(result.distances)[-30]


@pytest.mark.parametrize("both", [True, False])
def test_replicates_tell_a_move_from_noise(both):
    random = np.random.default_rng(0)
    truth, keys = random.normal(size=(400, 12)), list(map(str, range(400)))
    a, b = (truth + random.normal(0, 0.1, truth.shape) for _ in "ab")
    b[7] += random.normal(size=12)
    a, b = (Embedding(keys, v, replicates=v + random.normal(0, 0.1, (20, 400, 12))) for v in (a, b))
    result = shift(a if both else replace(a, replicates=None), rotated(b))
    moved, *still = result.top(400)
    assert (moved.key, moved.exceeds_noise) == ("7", True)
    assert 0.05 < np.mean([move.exceeds_noise for move in still]) < 0.17
    assert "exceeds noise" in result.to_text()


def test_different_dimensions_are_aligned_by_padding(plain):
    small = plain(50, 4)
    large = rotated(Embedding(small.keys, np.pad(small.vectors, ((0, 0), (0, 3)))))
    assert shift(small, large).agreement == shift(large, small).agreement == 1
    assert shift(small, plain(50, 7, seed=1)).agreement < 0.6


def test_models_with_no_shared_keys_are_refused(plain, whole):
    with pytest.raises(InputError, match="no shared key"):
        shift(plain(), whole)


def test_keys_left_out_of_a_fit_are_not_compared(whole):
    result = shift(whole, replace(whole, vectors=np.eye(6, 3) + 1))
    assert set(result.keys) == set(whole.keys) - {"idle"}
    assert "&lt;b&gt;" in result._repr_html_()


def test_a_path_in_place_of_a_model_is_told_to_load_it(plain):
    with pytest.raises(InputError, match="open a file with load"):
        shift(plain(), "new.npz")
