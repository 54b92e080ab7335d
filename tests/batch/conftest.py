import pytest

import exactvec as ev
from corpora import topic_lines, write_lines

LINES = topic_lines(600)


@pytest.fixture
def pairs():
    return ev.token_pairs(LINES, min_count=1, keep_documents=True)


@pytest.fixture
def run(command_line, tmp_path):
    """Run a command in this process, beside corpus.txt."""
    write_lines(tmp_path / "corpus.txt", LINES)
    return command_line


@pytest.fixture
def small_far_field(tune):
    """With a block, light pairs and the highest logits."""
    tune(FULL_LIMIT=20, EXACT_CONTEXTS=8, CLUSTERS=6, PAIRS_IN_ANY_CASE=0, PAIRS_A_KEY=4)
    tune(HIGHEST_LOGITS=(3, 3), PIECE_ENTRIES=2000)


@pytest.fixture
def small_shards(tune):
    tune(FEWEST_ROWS=8)


@pytest.fixture
def file_bytes(tmp_path):
    """The bytes of a model, as it is saved."""

    def saved(model):
        model.save(tmp_path / "compared.npz")
        return (tmp_path / "compared.npz").read_bytes()

    return saved
