import signal
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings

from constants import home_of
from exactvec import InputError, _core, load
from exactvec.cli import main
from exactvec.storage.users import users_path

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")

ROOT = Path(__file__).resolve().parents[1]


@pytest.fixture(params=_core.instruction_sets())
def each_instruction_set(request):
    before = _core.instruction_set()
    _core.use_instruction_set(request.param)
    yield
    _core.use_instruction_set(before)


@pytest.fixture
def random():
    return np.random.default_rng(0)


@pytest.fixture
def cases():
    """The folder of small inputs that break embedding tools."""
    return ROOT / "tests" / "cases"


@pytest.fixture
def public_data():
    folder = ROOT.parent / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the public evaluation data is not beside this checkout")
    return folder


@pytest.fixture
def cli(tmp_path):
    """Run the real command in tmp_path. It must succeed or, with fails=True, fail cleanly."""

    def run(*arguments, fails=False, **options):
        result = subprocess.run(
            [sys.executable, "-m", "exactvec", *map(str, arguments)],
            cwd=tmp_path,
            capture_output=True,
            encoding="utf-8",
            **options,
        )
        assert "Traceback" not in result.stderr, result.stderr
        assert (result.returncode != 0) == fails, result.stderr
        return result

    return run


@pytest.fixture
def command_line(tmp_path, monkeypatch, capsys):
    """Run a command in this process, in tmp_path. Returns its status, output and errors."""
    monkeypatch.chdir(tmp_path)

    def run(command):
        with monkeypatch.context() as patch, pytest.raises(SystemExit) as stop:
            patch.setattr(signal, "signal", lambda *arguments: None)
            main(command.split())
        return stop.value.code, *capsys.readouterr()

    return run


@pytest.fixture(scope="session")
def new_cluster(tmp_path_factory):
    """Starts real worker processes on this machine alone: `with new_cluster(3) as client`."""
    distributed = pytest.importorskip("distributed")

    @contextmanager
    def start(workers):
        with (
            distributed.LocalCluster(
                n_workers=workers,
                threads_per_worker=1,
                host="127.0.0.1",
                dashboard_address=None,
                scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
                local_directory=str(tmp_path_factory.mktemp("dask")),
            ) as local,
            distributed.Client(local, set_as_default=False) as client,
        ):
            yield client

    return start


@pytest.fixture(scope="session")
def cluster(new_cluster):
    """A dask client with two real worker processes. Its address is `cluster.scheduler.address`."""
    with new_cluster(2) as client:
        yield client


@pytest.fixture
def saved(tmp_path):
    """Write text or bytes to a file, exactly as given, and return its path."""

    def save(content, name="input.txt"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return save


@pytest.fixture
def refuses_damage(tmp_path):
    """Damage each array of a saved part in turn, and return how many there were."""

    def check(model, part, damage):
        model.save(path := tmp_path / "damaged.npz")
        holder = users_path(path) if part == "histories" else path
        members = dict(np.load(holder))
        names = [x for x in members if x.startswith(f"{part}.") and not x.endswith(".keys")]
        for name in names:
            with holder.open("wb") as file:
                np.savez(file, **members | {name: damage(members[name])})
            with pytest.raises(InputError, match=f"damaged.npz.*{part}"):
                load(path)
        return len(names)

    return check


@pytest.fixture
def tune(monkeypatch):
    """Set tuning constants for this test."""

    def change(**constants):
        for name, value in constants.items():
            monkeypatch.setattr(home_of(name), name, value)

    return change


@pytest.fixture
def rough_start(tune):
    """Makes a full softmax of a hundred keys begin on a rough far field."""
    tune(FEWEST_CONTEXTS=24, LEAST_SAVING=0)
