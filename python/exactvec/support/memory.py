"""How much memory there is, and sizes as people write them."""

import math
import os
import re
import resource
from pathlib import Path

from exactvec.support.errors import InputError

# The rest is for the fit, the page cache and other programs.
DEFAULT_SHARE = 0.5
LEAST_BUDGET = 1 << 20
_SIZE = re.compile(r"(\d+\.?\d*|\.\d+) *(?:([kmgt])i?)?b?", re.IGNORECASE)


def resolve_memory(memory: int | str | None) -> int:
    """A budget in bytes, from a number, a size such as 512M or 4G, or None for the default."""
    if memory is None:
        return int(DEFAULT_SHARE * available_memory())
    match = _SIZE.fullmatch(str(memory).strip())
    size = float(match[1]) * 1024 ** " kmgt".index((match[2] or " ").lower()) if match else 0
    if size < LEAST_BUDGET:
        raise InputError(f"memory must be a size such as 512M or 4G, 1M or more; got {memory!r}")
    return min(int(size), available_memory())


def check_fits(size: float, what: str) -> None:
    """Linux would grant the memory, and kill the process once it is used."""
    if size > (available := available_memory()):
        raise InputError(
            f"{what} needs {size_text(size)} of memory, and there is {size_text(available)}"
        )


def size_text(size: float) -> str:
    """A size as `resolve_memory` reads it, rounded up."""
    if size < 1 << 30:
        return f"{math.ceil(size / (1 << 20))}M"
    return f"{math.ceil(10 * size / (1 << 30)) / 10:g}G"


def available_memory() -> int:
    """The least of the machine's memory and the limits on this process and its cgroups."""
    physical = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    address_space = resource.getrlimit(resource.RLIMIT_AS)[0]
    return min(limit for limit in (physical, address_space, *cgroup_limits()) if limit > 0)


def cgroup_limits(root: Path = Path("/")) -> list[int]:
    """Batch schedulers put the limit on an ancestor of the job's group, so read them all."""
    membership, mount = root / "proc/self/cgroup", root / "sys/fs/cgroup"
    files = []
    for line in membership.read_text().splitlines() if membership.exists() else ():
        _, controllers, path = line.split(":", 2)
        group = Path(path.lstrip("/"))
        name = "memory.limit_in_bytes" if controllers else "memory.max"  # Versions 1 and 2.
        files += [mount / controllers / folder / name for folder in (group, *group.parents)]
    values = [file.read_text().strip() for file in files if os.access(file, os.R_OK)]
    return [int(value) for value in values if value.isdecimal()]
