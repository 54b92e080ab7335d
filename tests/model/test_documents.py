"""New text is read as the model's corpus was."""

import json
from collections import Counter
from itertools import chain

import numpy as np
import pytest

import exactvec as ev
from corpora import entries, topic_lines
from exactvec.model.stored import MODEL_FORMAT
from exactvec.storage.archive import Format, read_archive, write_archive
from exactvec.text import documents

TEXTS = [
    " ".join(line).replace("w3 ", "New York, ").replace("w7 ", "w7. ").replace("w8 ", "ice\ncream ")
    for line in topic_lines(600)
]


def trained(**options):
    return ev.fit(ev.text_pairs(TEXTS, phrases=True, **options), dim=6, max_iter=10)


@pytest.fixture(scope="module")
def model():
    return trained(window=3, sample=1e-3)


@pytest.mark.parametrize("boundary", ["line", "paragraph", "sentence"])
def test_tokenize_gives_the_tokens_that_training_counted(boundary):
    model = trained(boundary=boundary, min_count=1)
    counts = dict(zip(model.keys, model.corpus.counts, strict=True))
    assert Counter(chain(*map(model.tokenize, TEXTS))) == counts
    assert model.tokenize("Flights to New York") == ["flights", "to", "new_york"]
    assert ("ice_cream" in model) == (boundary != "line")


def test_a_model_of_tokens_remembers_its_separator():
    model = ev.fit(ev.token_pairs(["Home, red shoes, cart"] * 9, separator="comma"), dim=2)
    assert model.tokenize("red shoes,Home") == ["red shoes", "Home"]


def test_a_document_is_the_mean_of_its_words_with_frequent_ones_weighed_down(model):
    rules, words = model.corpus, ["w0", "new_york", "w0", "w40"]
    shares = rules.counts[[model.keys.index(word) for word in words]] / rules.tokens
    mean = (0.01 / (0.01 + shares)) @ model[words]
    rows = model.embed_documents(["W0 New York w0; w40", ["w0", "new", "york", "w0", "w40"]])
    assert rows == pytest.approx(np.stack(2 * [mean / np.linalg.norm(mean)]), abs=1e-6)
    assert not model.embed_documents(["", None, "?!", "жж", []]).any()
    assert model.embed_documents([]).shape == (0, 6)


def test_every_input_gives_a_row_for_each_document(model, saved, command_line, monkeypatch):
    texts = ["w1 w2", "", "w4, New York", "жж", "w5", ""]
    expected = model.embed_documents(texts)
    monkeypatch.setattr(documents, "BLOCK_TOKENS", 20)
    model.save(path := saved("", "m.npz"))
    saved("\r\n".join(texts) + "\r\n", "lines.txt")
    saved("\n".join(json.dumps({"text": text or None}) for text in texts), "a.jsonl")
    saved("id,text\n" + "".join(f'1,"{text}"\n' for text in texts), "a.csv")
    for source in ("lines.txt", "a.jsonl --field text", "a.csv --field text"):
        summary = json.loads(command_line(f"embed m.npz {source} -o v.npy --json")[1])
        assert (summary["documents"], summary["empty_documents"]) == (6, 3)
        assert np.load(path.with_name("v.npy")).tobytes() == expected.tobytes()
    whole = model.embed_documents([path.with_name("lines.txt"), saved("w5")], per="file")
    assert np.array_equal(whole, model.embed_documents(["\n".join(texts), "w5"]))
    assert "saved as .npy" in command_line("embed m.npz lines.txt -o v.txt")[2]


def test_plain_vectors_ask_how_to_split(model):
    plain = ev.Embedding(model.keys, model.vectors)
    with pytest.raises(ev.InputError, match="kind='text'"):
        plain.embed_documents(["W1"])
    assert plain.embed_documents(["W1"], "text") == pytest.approx(model.embed_documents(["W1"]))
    assert plain.tokenize("W1, w2", "tokens") == ["W1,", "w2"]


def test_a_model_with_no_stored_counts_weighs_words_by_their_rank(model, tmp_path):
    texts = [text for text in TEXTS if "York" not in text]
    model.save(path := tmp_path / "model.npz")
    with read_archive(path, MODEL_FORMAT) as (header, arrays):
        arrays = {name: array for name, array in arrays.items() if "." not in name}
        write_archive(path, Format("model", 3), header | {"parts": {}, "version": 3}, arrays)
    earlier = ev.load(path)
    assert earlier.corpus.is_estimate
    assert earlier.tokenize("W1, w2") == ["w1", "w2"]
    cosines = (earlier.embed_documents(texts) * model.embed_documents(texts)).sum(axis=1)
    assert cosines.mean() > 0.98
    assert ev.text_pairs(texts[:3], like=earlier).settings["window"] == 3


def test_like_counts_the_parts_of_a_corpus_as_the_whole_was_counted(model):
    halves = Counter()
    for texts in (TEXTS[:2], TEXTS[2:]):
        halves.update(entries(ev.text_pairs(texts, like=model)))
    whole = entries(ev.text_pairs(TEXTS, 3, sample=1e-3, phrases=True, min_count=1))
    assert dict(halves) == pytest.approx(whole, rel=1e-6)


def test_a_new_word_lands_by_its_twin_with_or_without_like(model):
    snippets = [f"{text} ".replace("w20 ", "novel ") for text in TEXTS if "w20 " in text]
    exact = model.embed(ev.text_pairs(snippets, like=model), "novel")["novel"]
    assert model.most_similar(exact)[0][0] == "w20"
    for sample in (0, None, 1e-4):
        pairs = ev.text_pairs(snippets, 3, min_count=1, sample=sample)
        vector = model.embed(pairs, "novel")["novel"]
        assert "w20" in dict(model.most_similar(vector, topn=3))


def test_embed_thins_a_snippet_as_the_model_would(model):
    """With two words to a line, thinning cannot widen a window, so the two ways agree."""
    snippets = [f"novel w{number}" for number in (0, 0, 0, 0, 1, 1, 30, 41)]
    exact = model.embed(ev.text_pairs(snippets, like=model), "novel").vectors
    own = ev.text_pairs(snippets, 3, min_count=1)
    assert model.embed(own, "novel").vectors == pytest.approx(exact, abs=1e-3)
    bare = ev.matrix_pairs(own.matrix, own.keys)
    assert model.embed(bare, "novel").vectors != pytest.approx(exact, abs=0.05)


def test_what_clashes_with_like_is_refused(model):
    for options in ({"window": 5}, {"sample": 0}, {"phrases": False}, {"vocabulary": "v.tsv"}):
        with pytest.raises(ev.InputError, match=f"sets {next(iter(options))}"):
            ev.text_pairs(TEXTS, like=model, **options)
    with pytest.raises(ev.InputError, match="of text, not of tokens"):
        ev.token_pairs([["a"]], like=model)
    with pytest.raises(ev.InputError, match=r"saved as \.npz"):
        ev.text_pairs(TEXTS, like=ev.Embedding(model.keys, model.vectors))


def test_an_unseen_word_adds_half_of_its_inferred_vector():
    lines = [
        " ".join(f"{stem}{(n + k) % 40}" for k in range(0, 24, 3))
        for n in range(80)
        for stem in ("apple", "train", "cloud")
    ]
    model = ev.fit(ev.text_pairs(lines), dim=4, max_iter=10)
    mean = model["train1"] / (1 + 100 / 120) + 0.5 * model.infer("apples")
    row = model.embed_documents(["Train1, apples", "cloudy"])[0]
    assert row == pytest.approx(mean / np.linalg.norm(mean), abs=1e-6)
    assert np.array_equal(row, model.embed_documents(["Train1, apples"])[0])
