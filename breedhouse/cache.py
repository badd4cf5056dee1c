"""The folder for what can be made again, such as compiled code."""

import atexit
import os
import shutil
import tempfile
from functools import cache
from pathlib import Path


def _is_writable(folder: Path) -> bool:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError:
        return False
    return True


@cache
def cache_folder() -> Path:
    """In the user's cache. For a user who has none, as in many containers, a folder that goes when the process ends."""
    from platformdirs import user_cache_path

    folder = user_cache_path("breedhouse", appauthor=False)
    if folder.is_absolute() and _is_writable(folder):
        return folder
    temporary = tempfile.mkdtemp(prefix="breedhouse-")
    atexit.register(shutil.rmtree, temporary, ignore_errors=True)
    return Path(temporary)


def give_numba_a_cache() -> None:
    """Numba keeps compiled code beside the source or in the user's cache, and fails at import if it can do neither."""
    chosen = os.environ.get("NUMBA_CACHE_DIR")
    if not (chosen and _is_writable(Path(chosen))) and not _is_writable(Path(__file__).parent / "__pycache__"):
        os.environ["NUMBA_CACHE_DIR"] = str(cache_folder() / "numba")
