import pytest


@pytest.fixture
def small_far_field(tune):
    """Makes a few hundred keys a large problem: a far field, and several shards."""
    tune(FULL_LIMIT=50, EXACT_CONTEXTS=20, CLUSTERS=30, FEWEST_ROWS=40)


@pytest.fixture(params=["core", "cpu", "cuda"])
def device(request):
    """For `fit`: the core, and then each PyTorch device that this machine has."""
    if request.param == "core":
        return None
    torch = pytest.importorskip("torch")
    if request.param == "cuda" and not torch.cuda.is_available():
        pytest.skip("there is no GPU")
    return torch.device(request.param)


@pytest.fixture
def opened_device(device, monkeypatch):
    """With blocks and pieces so small that every input has several."""
    if device is None:
        return None
    from exactvec.objective.device import counts, terms
    from exactvec.objective.device.device import Device

    monkeypatch.setattr(terms, "BLOCK_LOGITS", 5000)
    monkeypatch.setattr(counts, "PIECE_ENTRIES", 4000)
    return Device(device)
