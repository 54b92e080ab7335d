"""Integer ids stand for their keys, and a pickle is named as one."""

import gzip
import pickle

import numpy as np
import pytest

import exactvec as ev


@pytest.mark.parametrize("integer", [int, np.int64, np.uint8])
def test_an_integer_id_is_its_key(integer):
    pairs = ev.graph_pairs([(7, 8), (8, 9), (9, 0), (0, 7), (7, 9)])
    model, (seven, eight) = ev.fit(pairs, 2), map(integer, (7, 8))
    assert seven in model and integer(1) not in model and False not in model
    assert np.array_equal(model[seven], model["7"])
    assert np.array_equal(model[[seven, eight]], model[["7", "8"]])
    assert np.array_equal(model.infer(seven), model["7"])
    assert np.array_equal(model.infer([seven]), model[["7"]])
    assert model.most_similar(seven) == model.most_similar("7")
    assert model.most_similar([seven, eight], integer(0)) == model.most_similar(["7", "8"], "0")
    assert model.most_similar([[seven], [eight]]) == model.most_similar([["7"], ["8"]])
    assert model.similarity(seven, eight) == model.similarity("7", "8")
    assert model.predict(seven) == model.predict("7")
    assert model.embed(pairs, [seven]).keys == model.embed(pairs, seven).keys == ["7"]


@pytest.mark.parametrize("protocol", range(pickle.HIGHEST_PROTOCOL + 1))
@pytest.mark.parametrize("name", ["v.model", "v.bin", "v.kv.gz"])
def test_a_gensim_pickle_is_named_and_its_export_loads(saved, name, protocol):
    pytest.importorskip("gensim")
    vectors = ev.Embedding(["tea", "milk"], np.eye(2, dtype=np.float32)).to_gensim()
    data = pickle.dumps(vectors, protocol)
    with pytest.raises(ev.InputError, match=r"a pickle, as gensim's .* save_word2vec_format"):
        ev.load(saved(gzip.compress(data) if name.endswith(".gz") else data, name))
    vectors.save_word2vec_format(path := saved("", "exported.txt"))
    assert ev.load(path).keys == ["tea", "milk"]
