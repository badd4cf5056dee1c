"""Excel and OpenDocument workbooks.

Calamine makes room for the whole rectangle between a sheet's corner cells, and some versions abort the process if
they cannot, which a 2 kB file can bring about. So it runs in a process of its own, with limits on memory and time.
"""

import json
import subprocess
import sys
import tempfile
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import IO

from breedhouse.errors import InputError
from breedhouse.formats.io.delimited import Row
from breedhouse.formats.io.streams import MAX_RATIO, MAX_SWOLLEN_BYTES, chunks

MAX_BYTES = 2 << 30
"""Unpacked."""
MAX_CELLS = 60_000_000
MAX_MEMORY = 8 << 30
MAX_SECONDS = 600
_ZIP, _OLE = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_SAVE_AGAIN = "Save it again as .xlsx or CSV"


def is_workbook(path: Path) -> bool:
    return next(chunks(path, limit=sys.maxsize, size=4), b"") in (_ZIP, _OLE)


def workbook_rows(path: Path, doubts: list[str] | None = None) -> Iterator[tuple[str, Row]]:
    """Each row that has a cell, with the name of its sheet. What is passed over is added to `doubts`."""
    doubts = [] if doubts is None else doubts
    with tempfile.TemporaryFile() as content, tempfile.TemporaryFile() as complaints:
        content.writelines(chunks(path, limit=MAX_BYTES))
        # The limits follow the size, so that a small file is refused quickly.
        size = _unpacked_size(content)
        limits = (
            min(MAX_CELLS, 20_000_000 + size),
            min(MAX_MEMORY, (1 << 30) + 60 * size),
            min(MAX_SECONDS, 20 + size // 10**6),
        )
        command = [sys.executable, "-P", str(Path(__file__).with_name("workbook_child.py")), *map(str, limits)]
        sheet = ""
        with subprocess.Popen(command, stdin=_rewound(content), stdout=subprocess.PIPE, stderr=complaints) as child:
            for line in child.stdout or ():
                found = json.loads(line) if line.endswith(b"\n") else {}
                if isinstance(found, list):
                    yield sheet, (found[0], found[1])
                elif "error" in found:
                    raise InputError(f"it is not a workbook that can be opened ({found['error'][:200]})", _SAVE_AGAIN)
                elif "hidden" in found:
                    doubts.append(f"The sheet {sheet!r} is hidden and was not read. Unhide it if it should be.")
                elif "uncalculated" in found:
                    doubts.append(
                        f"In the sheet {sheet!r}, {found['uncalculated']:,} formulas were never calculated and give no "
                        f"value, from cell {found['first']}. Open the workbook, let it calculate, and save it."
                    )
                else:
                    sheet = found.get("sheet", sheet)
        if child.returncode:
            place = f"sheet {sheet!r}" if sheet else ""
            if b"memory allocation" in _rewound(complaints).read():
                remedy = "Delete any stray cell far from the table (Ctrl+End finds it), or save the table as CSV"
                raise InputError("its cells span more rows and columns than the limit allows", remedy, place)
            raise InputError("the workbook is damaged", _SAVE_AGAIN, place)


def _rewound(file: IO[bytes]) -> IO[bytes]:
    """At its start for the system too, not only for Python's buffer."""
    file.flush()
    file.seek(0, 2)
    file.seek(0)
    return file


def _unpacked_size(content: IO[bytes]) -> int:
    packed = content.tell()
    if _rewound(content).read(4) != _ZIP:
        return packed
    try:
        members = zipfile.ZipFile(content).infolist()
    except (zipfile.BadZipFile, NotImplementedError, ValueError, OSError) as error:
        raise InputError(f"the workbook is cut short or damaged ({error})", "Copy it again") from error
    size, limit = (
        sum(member.file_size for member in members),
        min(MAX_BYTES, max(MAX_SWOLLEN_BYTES, MAX_RATIO * packed)),
    )
    if size > limit:
        raise InputError(f"it unpacks to {size >> 20:,} MiB, and its limit is {limit >> 20:,} MiB", "Save it as CSV")
    if not any(member.filename.lower().startswith(("xl/", "xl\\", "content.xml")) for member in members):
        raise InputError("it is a zip archive, not a workbook", "Unpack it")
    return size
