"""Using the cores that the job was given, and leaving the process as it was."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from threadpoolctl import threadpool_info

from exactvec.support.resources import cgroup_limits, serial_blas

THREADS = "from exactvec.support.resources import resolve_threads as r; print(r(None), r(-1))"


def printed(code, **variables):
    """In a new process, without the settings that a cluster has left in this one."""
    settings = ("OMP_", "MKL_", "OPENBLAS_", "MALLOC_")
    kept = {name: value for name, value in os.environ.items() if not name.startswith(settings)}
    command = [sys.executable, "-c", code]
    return subprocess.check_output(command, env=kept | variables, text=True, timeout=100).split()


@pytest.fixture(scope="module")
def cores():
    return printed(THREADS)[0]


@pytest.mark.parametrize(
    "variables",
    [{"OMP_PROC_BIND": "true"}, {"OMP_PLACES": "cores"}, {"GOMP_CPU_AFFINITY": "0-999"}],
)
def test_binding_threads_to_cores_leaves_the_default_alone(cores, variables):
    assert printed(f"import exactvec._core; {THREADS}", **variables) == [cores, cores]


@pytest.mark.parametrize("asked", [None, "1"])
def test_a_local_cluster_leaves_the_default_alone(cores, tmp_path, asked):
    pytest.importorskip("distributed")
    code = f"""
import distributed
distributed.LocalCluster(
    n_workers=1, host="127.0.0.1", dashboard_address=None, local_directory={str(tmp_path)!r},
    scheduler_kwargs={{"dashboard": False, "dashboard_address": "127.0.0.1:0"}},
).close()
{THREADS}"""
    assert printed(code, **{"OMP_NUM_THREADS": asked} if asked else {}) == [asked or cores, cores]


def test_overlapping_fits_keep_blas_serial_until_the_last_ends():
    def blas_threads():
        return {info["num_threads"] for info in threadpool_info() if info["user_api"] == "blas"}

    before, first, second = blas_threads(), serial_blas(), serial_blas()
    with ThreadPoolExecutor(1) as one, ThreadPoolExecutor(1) as other:
        one.submit(first.__enter__).result()
        other.submit(second.__enter__).result()
        one.submit(first.__exit__, None, None, None).result()
        assert other.submit(blas_threads).result() <= {1}
        other.submit(second.__exit__, None, None, None).result()
    assert blas_threads() == before


def system(root, membership, files):
    files = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in (files | {"proc/self/cgroup": membership}).items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(f"{text}\n")
    return root


def test_memory_high_is_a_limit(tmp_path):
    files = {"job/memory.max": "max", "job/memory.high": 1000}
    assert list(cgroup_limits(system(tmp_path, "0::/job", files))) == [1000]
