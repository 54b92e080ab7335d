"""Optional dependencies."""

import json
import shlex
from importlib import import_module
from types import ModuleType


def import_extra(module: str, extra: str) -> ModuleType:
    """Import `module`, or say which command installs it."""
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(
            f"this needs {error.name}; {_how_to_install(extra)}", name=error.name
        ) from error


def _how_to_install(extra: str) -> str:
    """exactvec is not on PyPI, so name the folder, file or repository that pip took it from."""
    from importlib.metadata import distributions

    installed = next(iter(distributions(name="exactvec")), None)
    record = installed.read_text("direct_url.json") if installed else None
    if not record:
        return f"in exactvec's folder, run: pip install '.[{extra}]'"
    origin = json.loads(record)
    url = origin["url"]
    if repository := origin.get("vcs_info"):
        url = url.replace("file:///", "file://localhost/")  # pip 23 wants a host here.
        url = f"{repository['vcs']}+{url}@{repository['commit_id']}"
    return f"run: pip install {shlex.quote(f'exactvec[{extra}] @ {url}')}"
