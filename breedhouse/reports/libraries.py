"""The browser libraries, taken from the Python packages that carry them."""

import importlib.util
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path

from breedhouse.files import write_atomically
from breedhouse.reports.packing import packed


def packed_libraries(cache: Path) -> dict[str, str]:
    """As chunks, by the name that `library(name)` takes. They are kept in `cache`, since Vega's takes seconds."""
    return {
        "vega": _cached(cache / f"vega-{version('vl-convert-python')}.txt", _vega),
        "datatables": _cached(cache / f"datatables-{version('itables')}.txt", _datatables),
    }


def _cached(path: Path, source: Callable[[], bytes]) -> str:
    if not path.exists():
        write_atomically(path, packed(source()))
    return path.read_text(encoding="ascii")


def _vega() -> bytes:
    import vl_convert

    # The stub makes `snippet` required. The library's default sets the globals `vegaEmbed` and `vega`.
    return vl_convert.javascript_bundle().encode()  # type: ignore[call-arg]


def _datatables() -> bytes:
    """Without importing itables, which would import IPython."""
    spec = importlib.util.find_spec("itables")
    assert spec is not None and spec.origin is not None
    return (Path(spec.origin).parent / "html" / "dt_bundle.js").read_bytes()
