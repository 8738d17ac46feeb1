"""Where Numba keeps the kernels that it compiles for this processor.

The installers compile them once, so that no user's first start waits for that. Numba reads only a cache that it can
also write, so each user gets a copy.
"""

import atexit
import os
import shutil
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

from platformdirs import user_cache_path

CHECKOUT = Path(__file__).parent.parent / "pyproject.toml"
FROM_INSTALLER = Path(sys.prefix) / "kernels"


def choose_kernel_cache() -> None:
    """Call before Numba is imported. Left to itself, it tries the install folder, and fails without a home."""
    if "NUMBA_CACHE_DIR" in os.environ or os.access(CHECKOUT, os.W_OK):
        return
    try:
        cache = _cache_in(user_cache_path("wallwatch", appauthor=False))
    except OSError:
        scratch = tempfile.mkdtemp(prefix="wallwatch-")
        atexit.register(shutil.rmtree, scratch, ignore_errors=True)
        cache = _cache_in(Path(scratch))
    os.environ["NUMBA_CACHE_DIR"] = str(cache)


def _cache_in(folder: Path) -> Path:
    compiled = FROM_INSTALLER.is_dir()
    cache = folder / (f"kernels-{FROM_INSTALLER.stat().st_mtime_ns}" if compiled else "kernels")
    draft = folder / f"draft-{os.getpid()}"
    draft.mkdir(parents=True, exist_ok=True)  # Fails unless the folder can be written.
    if compiled and not cache.exists():
        with suppress(OSError):  # Another start was quicker, or the disk is full. Numba compiles what is missing.
            shutil.copytree(FROM_INSTALLER, draft / "copy")
            (draft / "copy").rename(cache)
    shutil.rmtree(draft, ignore_errors=True)
    return cache
