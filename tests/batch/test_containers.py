"""Limits and usage, as containers and sandboxes show them."""

import builtins
import io
import os
import sys
from pathlib import Path

import pytest

from exactvec.support.resources import cgroup_limits, peak_memory, resolve_threads

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="these files are Linux's")


def test_the_peak_is_known_without_vmhwm(monkeypatch):
    peak = peak_memory()
    monkeypatch.setattr(Path, "read_bytes", lambda path: b"Name:\tpython\nVmRSS:\t100 kB\n")
    assert peak / 2 < peak_memory() < 100 * peak


def test_a_cpu_quota_holds_when_controllers_are_listed_in_another_order(monkeypatch):
    files = {"/proc/self/cgroup": "3:cpuacct,cpu:/\n"}
    for mount in "cpu,cpuacct", "cpu":  # The second is a link to the first.
        files[f"/sys/fs/cgroup/{mount}/cpu.cfs_quota_us"] = "100000\n"
        files[f"/sys/fs/cgroup/{mount}/cpu.cfs_period_us"] = "100000\n"
    real_open, real_exists = open, os.path.exists

    def opened(path, *arguments, **options):
        return io.StringIO(files[path]) if path in files else real_open(path, *arguments, **options)

    monkeypatch.setattr(builtins, "open", opened)
    monkeypatch.setattr(
        os.path,
        "exists",
        lambda path: path in files if "cgroup" in str(path) else real_exists(path),
    )
    monkeypatch.setattr(os, "cpu_count", lambda: 64)
    monkeypatch.setattr(os, "sched_getaffinity", lambda process: set(range(64)))
    assert resolve_threads(-1) == 1
    files.clear()
    assert resolve_threads(-1) == 64


def test_a_memory_limit_holds_when_its_controller_shares_a_mount(tmp_path):
    files = {
        "proc/self/cgroup": "3:memory,hugetlb:/job",
        "sys/fs/cgroup/hugetlb,memory/job/memory.limit_in_bytes": "2000",
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True)
        (tmp_path / name).write_text(text)
    (tmp_path / "sys/fs/cgroup/memory").symlink_to("hugetlb,memory")
    assert list(cgroup_limits(tmp_path)) == [2000]
